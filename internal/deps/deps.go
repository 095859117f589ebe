//go:build deps

package deps

import (
	_ "github.com/chromedp/chromedp"
	_ "github.com/netresearch/go-cron"
	_ "github.com/yuin/goldmark"
	_ "go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	_ "go.opentelemetry.io/otel/sdk/trace"
)
