package text

import (
	"strconv"
	"strings"
	"time"
)

// ParseDuration is time.ParseDuration, and also takes a number of days, such as 7d.
func ParseDuration(s string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(s, "d"); inDays {
		if days, err := strconv.ParseFloat(number, 64); err == nil {
			s = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
		}
	}
	return time.ParseDuration(s)
}
