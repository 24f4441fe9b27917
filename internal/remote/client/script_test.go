package client_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

var programs = map[string]func(){
	"lockstep": func() { os.Exit(cli.Main()) },
	"catalog":  func() { api.Main(gen.NewService(service.New())) },
	"foreign":  func() { serveAs(os.Args[1]) },
}

// TestCommands runs lockstep tools, call and agree. In a script,
//
//	serve catalog|DOCUMENT [search]
//
// starts a server and sets $URL. A document's server forwards to echo.
// `upstream` starts echo alone.
func TestCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("LOCKSTEP_TOKEN", token)
			env.Setenv("LOCKSTEP_HOME", env.WorkDir)
			here, err := os.Getwd()
			env.Setenv("DATA", here+"/testdata")
			env.Setenv("CATALOG", here+"/../../../examples/catalog")
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"upstream": func(ts *testscript.TestScript, _ bool, _ []string) {
				upstream := httptest.NewServer(echo())
				ts.Defer(upstream.Close)
				ts.Setenv("URL", upstream.URL)
			},
			"serve": func(ts *testscript.TestScript, _ bool, args []string) {
				opts := api.Options{Policy: adminPolicy}
				if slices.Contains(args, "search") {
					opts.ToolMode = "search"
				}
				svc := gen.NewService(service.New())
				if args[0] != "catalog" {
					upstream := httptest.NewServer(echo())
					ts.Defer(upstream.Close)
					var err error
					svc, err = forwarded(ts.MkAbs(args[0]), upstream.URL)
					ts.Check(err)
				}
				web, err := listen(svc, opts)
				ts.Check(err)
				ts.Defer(web.Close)
				ts.Setenv("URL", web.URL)
			},
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
		},
	})
}

const token = "admin-secret"

var adminPolicy = api.PolicyFiles{Policy: "../../../examples/catalog/policy.cedar"}

func listen(svc api.Service, opts api.Options) (*httptest.Server, error) {
	opts.Tokens, opts.Logger = map[string]string{"admin": token}, slog.New(slog.DiscardHandler)
	srv, err := api.NewServer(svc, opts)
	if err != nil {
		return nil, err
	}
	return httptest.NewServer(srv), nil
}

func forwarded(spec, url string) (svc api.Service, err error) {
	compiled, err := compile.File(spec, document.Options{}, compile.Options{Forwarding: true})
	if err != nil {
		return svc, err
	}
	upstream, err := forward.New(forward.Config{URL: url})
	return api.Service(server.Forwarded(compiled.Surface, compiled.Document.JSON(), upstream)), err
}

// echo answers with the request's body, else its query's "say" as the media
// type in "as", else the number of requests so far.
func echo() http.Handler {
	var count atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		w.Header().Set("Content-Type", "application/json")
		if query.Has("as") {
			w.Header().Set("Content-Type", query.Get("as"))
		}
		switch body, _ := io.ReadAll(r.Body); {
		case len(body) > 0:
			_, _ = w.Write(body)
		case query.Has("say"):
			fmt.Fprint(w, query.Get("say"))
		default:
			fmt.Fprintf(w, `{"count":%d}`, count.Add(1))
		}
	})
}
