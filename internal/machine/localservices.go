package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A localService is a well-known server that tests find without being told where it is.
type localService struct {
	name        lazy.Expression // how tests and URL schemes refer to it or to its clients
	unreachable lazy.Expression // what its clients print when they cannot connect
	badLogin    lazy.Expression // what they print when they have no login

	port, portVariable string
	variable           string   // names the socket or its folder, and may be withheld
	sockets            []string // where to look, in order; these may use the user's variables and $port
}

var localServices = []localService{
	{
		name:        lazy.Regexp(`(?i)postgres|psycopg|asyncpg|\bpsql\b|\bpgx\b|pg_isready|\blib/pq\b`),
		unreachable: lazy.Regexp(`could not connect to server|connection to server .*failed`),
		badLogin:    lazy.Regexp(`no password supplied|authentication failed for user|role "[^"]*" does not exist|client password must be a string|no PostgreSQL user name|no password was provided`),
		port:        "5432", portVariable: "PGPORT", variable: "PGHOST",
		sockets: []string{"$PGHOST/.s.PGSQL.$port", "/var/run/postgresql/.s.PGSQL.$port", "/tmp/.s.PGSQL.$port"},
	},
	{
		name:        lazy.Regexp(`(?i)mysql|mariadb`),
		unreachable: lazy.Regexp(`Can't connect to (local )?(MySQL )?server|Communications link failure|SQLSTATE\[HY000\] \[2002\]`),
		badLogin:    lazy.Regexp(`Access denied for user`),
		port:        "3306", portVariable: "MYSQL_TCP_PORT", variable: "MYSQL_UNIX_PORT",
		sockets: []string{"$MYSQL_UNIX_PORT", "/var/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"},
	},
	{
		name: lazy.Regexp(`(?i)docker|testcontainers`),
		unreachable: lazy.Regexp(`(?i)(cannot|failed to|trying to) connect to the Docker (daemon|API)|Error while fetching server API version|` +
			`Could not find a (valid Docker environment|working container runtime)|rootless Docker not found`),
		variable: "DOCKER_HOST",
		sockets:  []string{"$DOCKER_HOST", "/var/run/docker.sock", "$XDG_RUNTIME_DIR/docker.sock", "$HOME/.docker/run/docker.sock"},
	},
	{
		name:        lazy.Regexp(`(?i)ssh[-_ ]?agent|ssh-add|SSH_AUTH_SOCK`),
		unreachable: lazy.Regexp(`Could not open a connection to your authentication agent|Error connecting to agent|Couldn't get agent socket`),
		variable:    "SSH_AUTH_SOCK",
		sockets:     []string{"$SSH_AUTH_SOCK"},
	},
	{
		name:     lazy.Regexp(`(?i)(\b|_|io)(rediss?|valkey)(\b|_)`),
		badLogin: lazy.Regexp(`NOAUTH|WRONGPASS|AuthenticationError: Authentication required`),
		port:     "6379",
	},
	{
		name:     lazy.Regexp(`(?i)(\b|_|py)mongo`),
		badLogin: lazy.Regexp(`requires authentication`),
		port:     "27017",
	},
	{
		name:     lazy.Regexp(`(?i)rabbitmq|\bamqp`),
		badLogin: lazy.Regexp(`ACCESS[-_]REFUSED`),
		port:     "5672",
	},
	{name: lazy.Regexp(`(?i)memcache`), port: "11211"},
	{name: lazy.Regexp(`(?i)elasticsearch|opensearch`), port: "9200"},
	{name: lazy.Regexp(`(?i)kafka`), port: "9092"},
}

// statedAddress finds a socket, a port or another machine in a client's complaint.
var statedAddress = lazy.Regexp(`[\s'"(]/\w|\bport \d|:\d{4,5}\b|server (on|at) ['"](?:[^l1:]|1[^2])`)

// isMissedIn reports whether output has a client's complaint that leaves the address unsaid.
// One that gives an address is judged by that, since it may be another server's.
func (s localService) isMissedIn(output string) bool {
	if s.unreachable == nil {
		return false
	}
	at := s.unreachable().FindStringIndex(output)
	if at == nil {
		return false
	}
	// The address may be on the indented lines that follow.
	complaint, _, _ := strings.Cut(strings.ReplaceAll(output[at[0]:], "\n\t", " "), "\n")
	return !statedAddress().MatchString(complaint)
}

// addresses returns where the user's clients look for the service.
func (s localService) addresses(env []string) (sockets []string, port string) {
	port = cmp.Or(text.Getenv(env, s.portVariable), s.port)
	for _, pattern := range s.sockets {
		complete := true
		path := os.Expand(pattern, func(variable string) string {
			if variable == "port" {
				return port
			}
			value := strings.TrimPrefix(text.Getenv(env, variable), "unix://")
			complete = complete && filepath.IsAbs(value)
			return value
		})
		if complete {
			sockets = append(sockets, path)
		}
		if s.variable != "" && text.Getenv(env, s.variable) != "" {
			break // the first pattern is the variable's, and a client that has it tries no other
		}
	}
	return sockets, port
}
