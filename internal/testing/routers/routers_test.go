// Package routers tests Wrap around the common routers. It is a module of its
// own, so that they stay out of lockstep's go.mod.
package routers

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	chimiddleware "github.com/go-chi/chi/v5/middleware"
	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/wrap/gen"
)

// signedIn is each service's own authentication, which lockstep knows nothing of.
func signedIn(r *http.Request) bool { return r.Header.Get("X-Session") == "good" }

func requireSession(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !signedIn(r) {
			http.Error(w, "sign in", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// describe is every handler's answer: what it was asked, and by whom.
func describe(r *http.Request, verb, name string) map[string]string {
	body, _ := io.ReadAll(r.Body)
	words := []string{api.CallerOf(r.Context()).Actor, verb, name, string(body)}
	return map[string]string{"text": strings.Join(words, " ")}
}

func plain(verb string, name func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(describe(r, verb, name(r)))
	}
}

// services make a router that also has mcp at /mcp.
var services = map[string]func(mcp http.Handler) http.Handler{
	"net/http": func(mcp http.Handler) http.Handler {
		name := func(r *http.Request) string { return r.PathValue("name") }
		mux := http.NewServeMux()
		mux.Handle("/mcp", mcp)
		mux.Handle("GET /greetings/{name}", requireSession(plain("gets", name)))
		mux.Handle("POST /greetings/{name}", requireSession(plain("sends", name)))
		return mux
	},
	"chi": func(mcp http.Handler) http.Handler {
		name := func(r *http.Request) string { return chi.URLParam(r, "name") }
		r := chi.NewRouter()
		r.Use(chimiddleware.Compress(5))
		r.Mount("/mcp", mcp)
		r.Route("/greetings", func(r chi.Router) {
			r.Use(requireSession)
			r.Get("/{name}", plain("gets", name))
			r.Post("/{name}", plain("sends", name))
		})
		return r
	},
	"echo": func(mcp http.Handler) http.Handler {
		e := echo.New()
		e.Use(echomiddleware.Gzip())
		e.Any("/mcp", echo.WrapHandler(mcp))
		g := e.Group("/greetings", echo.WrapMiddleware(requireSession))
		for method, verb := range map[string]string{"GET": "gets", "POST": "sends"} {
			g.Add(method, "/:name", func(c echo.Context) error {
				return c.JSON(http.StatusOK, describe(c.Request(), verb, c.Param("name")))
			})
		}
		return e
	},
	"gin": func(mcp http.Handler) http.Handler {
		gin.SetMode(gin.ReleaseMode)
		r := gin.New()
		r.Any("/mcp", gin.WrapH(mcp))
		g := r.Group("/greetings", func(c *gin.Context) {
			if !signedIn(c.Request) {
				c.AbortWithStatus(http.StatusUnauthorized)
			}
		})
		for method, verb := range map[string]string{"GET": "gets", "POST": "sends"} {
			g.Handle(method, "/:name", func(c *gin.Context) {
				c.JSON(http.StatusOK, describe(c.Request, verb, c.Param("name")))
			})
		}
		return r
	},
}

// session adds the service's own credential to each request.
type session string

func (s session) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Session", string(s))
	return http.DefaultTransport.RoundTrip(r)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWrap(t *testing.T) {
	policy := filepath.Join(t.TempDir(), "policy.cedar")
	check(t, os.WriteFile(policy, []byte("permit (principal, action, resource);"), 0o600))
	for name, service := range services {
		t.Run(name, func(t *testing.T) {
			var srv *api.Server
			router := service(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { srv.ServeHTTP(w, r) }))
			srv, err := api.NewServer(gen.Wrap(router), api.Options{
				Tokens: map[string]string{"agent": "token"}, Policy: api.PolicyFiles{Policy: policy},
				Logger: slog.New(slog.DiscardHandler),
			})
			check(t, err)
			whole, mounted := httptest.NewServer(srv), httptest.NewServer(router)
			defer whole.Close()
			defer mounted.Close()
			for way, connect := range map[string]func(api.ClientOptions) (api.Client, error){
				"tools": func(o api.ClientOptions) (api.Client, error) {
					return api.ConnectMCP(t.Context(), whole.URL, o)
				},
				"/mcp alone": func(o api.ClientOptions) (api.Client, error) {
					return api.ConnectMCP(t.Context(), mounted.URL, o)
				},
				"routes": func(o api.ClientOptions) (api.Client, error) {
					return api.ConnectHTTP(t.Context(), whole.URL, gen.Wrap(router), o)
				},
			} {
				for _, tt := range []struct{ session, tool, arguments, want string }{
					{"good", "get_greeting", `{"name":"a b"}`, `{"text":"agent gets a b "}`},
					{"good", "send_greeting", `{"name":"a","text":"hi"}`, `{"text":"agent sends a {\"text\":\"hi\"}"}`},
					{"good", "send_greeting", `{"name":"a","text":[]}`, `"status":400`},
					{"expired", "get_greeting", `{"name":"a"}`, `"status":401`},
				} {
					client, err := connect(api.ClientOptions{Token: "token", Transport: session(tt.session)})
					check(t, err)
					if got := call(t.Context(), client, tt.tool, tt.arguments); !strings.Contains(got, tt.want) {
						t.Errorf("by %s, %s %s gives %s, want %s", way, tt.tool, tt.arguments, got, tt.want)
					}
					check(t, client.Close())
				}
			}
		})
	}
}

func call(ctx context.Context, client api.Client, tool, arguments string) string {
	result, err := client.Call(ctx, tool, json.RawMessage(arguments))
	if err != nil {
		return err.Error()
	}
	return string(result.Structured)
}
