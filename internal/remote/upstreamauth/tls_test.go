package upstreamauth

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

func TestALoginsTLSFailureSaysWhatToFix(t *testing.T) {
	service := httptest.NewTLSServer(http.NotFoundHandler())
	defer service.Close()
	t.Setenv("PASSWORD", "password")
	const file = `{version: 1, actors: {a: {provider: session, login: {url: /login, form: {p: $secret}},
  secret: {provider: token, source: {env: PASSWORD}}}}}`
	path := write(t, filepath.Join(t.TempDir(), "a.yaml"), file)
	c := must(Load(path, Upstream{URL: service.URL, Surface: described}))
	upstream := must(forward.New(forward.Config{URL: service.URL, Credentials: c}))
	req := request("a", "cookie")
	req.Operation = &surface.Operation{ID: "add", Method: http.MethodPost, Path: "/"}
	binder := binding.New(&surface.Surface{Operations: []*surface.Operation{req.Operation}}, true)
	handler := upstream.Handler(binder, func(*http.Request) {})
	failure := fault.From(handler(t.Context(), httptest.NewRecorder(), req))
	if failure.Action != fault.Fix || !strings.Contains(failure.Message, "--upstream-ca") {
		t.Errorf("got %+v", failure)
	}
}
