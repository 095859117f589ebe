package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lapwing/lapwing/internal/testkit/mockoauth"
)

// logIn runs `lapwing login`, and visits the page that it names.
func (u *user) logIn(service string) {
	u.Helper()
	login := u.command(u.program, "login", service)
	said, err := login.StderrPipe()
	must(u, err)
	must(u, login.Start())
	u.Cleanup(func() { _ = login.Process.Kill() })
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http://127.0.0.1:") {
			response, err := http.Get(page)
			must(u, err)
			must(u, response.Body.Close())
		}
	}
	must(u, login.Wait())
}

func TestAPlanWorksThroughATokensExpiry(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "desk"}, nil)
	guarded := mockoauth.Start(t, server, time.Hour)
	var closed atomic.Int32
	mcp.AddTool(server, &mcp.Tool{Name: "close"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		closed.Add(1)
		guarded.Expire()
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.Extra.Header.Get("Authorization")}}}, nil, nil
	})
	u := newUser(t)
	u.withChecker()
	home := filepath.Join(u.root, "state")
	u.write(fmt.Sprintf(`-- lapwing.yaml --
tools:
  desk: {url: %q}
-- plan.ts --
import { sh, tools } from "lapwing";
export const uses = ["desk.close", "sh"];
export default async () => [await tools.desk.close(), await tools.desk.close(), (await sh("cat %s/logins/*")).exit];
`, guarded.URL, home))

	contains(t, u.lapwing("run", "plan.ts").stderr, "run `lapwing login desk`")
	contains(t, u.lapwing("login", "dusk").stderr, `there is no service "dusk"`)
	u.logIn("desk")
	contains(t, u.sh("cat "+home+"/logins/*"), guarded.Issued()[0])
	u.returns(`["Bearer [secret ACCESS_TOKEN]","Bearer [secret ACCESS_TOKEN]",1]`, "run", "plan.ts")
	if closed.Load() != 2 || guarded.Renewals() == 0 {
		t.Errorf("%d effects, %d renewals", closed.Load(), guarded.Renewals())
	}

	contains(t, u.sh(u.program+" logout desk"), "Logged out of desk")
	must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, token := range guarded.Issued() {
			if strings.Contains(string(content), token) {
				t.Errorf("%s holds a token", path)
			}
		}
		return err
	}))
}

func TestAPlanFailsOnlyOnADifferenceThatItReads(t *testing.T) {
	t.Parallel()
	const order = `{"id":1234567890123456789,"lines":[1,"2"],"note":null,"state":"new","total":"12"}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/order":
			_, _ = io.WriteString(w, order)
		case "/null":
			_, _ = io.WriteString(w, "null")
		case "/echo":
			body, _ := io.ReadAll(r.Body)
			_, _ = fmt.Fprintf(w, "%q", body)
		default:
			_, _ = io.WriteString(w, `"no"`)
		}
	}))
	defer server.Close()
	u := newUser(t)
	u.withChecker()
	u.write(`-- lapwing.yaml --
tools:
  s: {openapi: api.yaml, url: "` + server.URL + `"}
-- api.yaml --
openapi: 3.0.3
paths:
  /order: {post: {operationId: order, responses: {200: {$ref: "#/components/responses/Order"}}}}
  /odd: {post: {operationId: odd, responses: {200: {$ref: "#/components/responses/Order"}}}}
  /null: {post: {operationId: none, responses: {200: {$ref: "#/components/responses/Order"}}}}
  /flag: {post: {operationId: flag, responses: {200: {content: {application/json: {schema: {type: boolean}}}}}}}
  /echo: {post: {operationId: echo, requestBody: {content: {application/json: {schema: {properties: {id: {type: integer}}}}}}}}
components:
  responses:
    Order:
      content:
        application/json:
          schema:
            type: object
            required: [id, owner, total, lines]
            properties:
              id: {type: integer}
              owner: {type: string}
              total: {type: number}
              note: {type: string}
              state: {enum: [open, shut]}
              lines: {type: array, items: {type: number}}
-- plan.ts --
import { CallError, parseJSON, tools } from "lapwing";
export const uses = ["s.*"];

async function attempt(use: () => unknown) {
  try {
    return await use();
  } catch (error) {
    return error instanceof CallError ? error.code : String(error);
  }
}

export default async function () {
  const order = await tools.s.order({}, { once: 1 });
  const shared = await tools.s.order({}, { once: 1 });
  const odd = await tools.s.odd();
  const fine = [order.note === undefined, order.state, order.lines[0], await tools.s.echo({ body: { id: order.id } }), JSON.stringify([order, odd])];
  fine.push(parseJSON('[1234567890123456789, "1234567890123456789 x", 0.1234567890123456, 7]'));
  const unfit = [];
  for (const use of [() => order.owner, () => shared.total, () => order.lines.map(String), () => odd.id, async () => (await tools.s.none()).id, () => tools.s.flag()]) {
    unfit.push(await attempt(use));
  }
  order.total = 12;
  return [fine, unfit, await attempt(() => tools.s.echo({ body: { id: Number(order.id) } })), order.total];
}
-- rounds.ts --
import { tools } from "lapwing";
export const uses = ["s.echo"];
export default () => tools.s.echo({ body: { id: Number("1234567890123456789") } });
-- reads.ts --
import { tools } from "lapwing";
export const uses = ["s.order"];
export default async () => (await tools.s.order()).total + 1;
`)
	const whole = `"[{\"id\":\"1234567890123456789\",\"lines\":[1,\"2\"],\"state\":\"new\",\"total\":\"12\",\"note\":null},\"no\"]"`
	u.returns(`[[true,"new",1,"{\"id\":1234567890123456789}",`+whole+`,["1234567890123456789","1234567890123456789 x",0.1234567890123456,7]],`+
		`["bad_result","bad_result","bad_result","bad_result","bad_result","bad_result"],"bad_arguments",12]`, "run", "plan.ts")
	contains(t, u.expect("failed/error", "run", "reads.ts").Detail,
		"s.order: the call was made, but its result does not fit its schema: total: got string, want number", "reads.ts:3")
	for _, flag := range []string{"--dry-run", "--preview"} {
		contains(t, u.lapwing("run", "rounds.ts", flag).stderr, "may have been rounded")
	}
}

func TestARunIsBoundToItsLogin(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	server := mcp.NewServer(&mcp.Implementation{Name: "desk"}, nil)
	guarded := mockoauth.Start(t, server, time.Hour)
	var paid atomic.Int32
	mcp.AddTool(server, &mcp.Tool{Name: "pay"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		paid.Add(1)
		return &mcp.CallToolResult{}, nil, nil
	})
	u.write(fmt.Sprintf(`-- lapwing.yaml --
tools:
  desk: {url: %q}
-- plan.ts --
import { approve, sh, tools } from "lapwing";
export const uses = ["desk.pay", "sh"];
export default async function () {
  await approve("First?");
  await tools.desk.pay();
  await approve("Second?");
  await sh("echo >waiting; until test -f go; do sleep 0.05; done");
  await tools.desk.pay();
}
`, guarded.URL))
	u.logIn("desk")
	u.expect("needs_human/approval", "run", "plan.ts", "--id", "r")
	u.sh("lapwing approve r")
	guarded.Expire() // a renewed token is the same login
	u.expect("needs_human/approval", "resume", "r")

	u.sh("lapwing approve r; lapwing logout desk")
	contains(t, u.lapwing("resume", "r").stderr, "run `lapwing login desk`")
	u.logIn("desk")
	contains(t, u.lapwing("resume", "r").stderr, "another login to desk", "--accept-variable login:desk")
	contains(t, u.lapwing("run", "plan.ts").stderr, "could make the same effects twice")

	underWay := u.start("resume", "r", "--accept-variable", "login:desk", "--json")
	u.awaitFile("waiting")
	u.logIn("desk")
	u.sh("touch go")
	contains(t, underWay.wait().Detail, "its login has changed")
	if paid.Load() != 1 {
		t.Fatalf("%d payments were made, and only one under a login that the run was bound to", paid.Load())
	}
	u.expect("succeeded/completed", "resume", "r", "--accept-variable", "login:desk")
}
