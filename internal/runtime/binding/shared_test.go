package binding_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
)

func TestOperationsThatShareAPath(t *testing.T) {
	params := []surface.Param{
		{Name: "id", In: surface.InPath, Style: surface.StyleSimple, Required: true},
		{Name: "action", In: surface.InQuery, Style: surface.StyleForm},
	}
	sharing := func(id string, selector surface.Selector) *surface.Operation {
		return &surface.Operation{
			ID: id, Method: http.MethodPost, Path: "/jobs/{id}", Params: params,
			SharedWith: "edit", Selectors: []surface.Selector{selector},
		}
	}
	b := binding.New(&surface.Surface{Operations: []*surface.Operation{
		{ID: "edit", Method: http.MethodPost, Path: "/jobs/{id}", Params: params},
		sharing("stop", surface.Selector{In: surface.InQuery, Name: "action", Value: "stop"}),
		sharing("copy", surface.Selector{In: surface.InHeader, Name: "x-target", Value: "Copy"}),
	}}, true)
	for _, c := range []struct{ query, header, want string }{
		{"", "", "edit"},
		{"action=other", "", "edit"},
		{"action=st%6fp", "", "stop"},
		{"", "Copy", "copy"},
	} {
		r := httptest.NewRequest(http.MethodPost, "/jobs/1?"+c.query, nil)
		r.Header.Set("X-Target", c.header)
		if op, _, _ := b.Router.Match(r.Method, r.URL.Path); op.Select(r).ID != c.want {
			t.Errorf("%+v went to %s", c, op.Select(r).ID)
		}
	}
	for _, c := range []struct {
		operation, action string
		allowed           bool
	}{{"edit", "other", true}, {"edit", "stop", false}, {"stop", "stop", true}} {
		tool := b.Tool(&surface.Tool{Routes: []surface.Route{{Operation: c.operation, Arguments: []surface.Argument{
			{Name: "id", Target: surface.Target{Slot: surface.SlotParam}},
			{Name: "action", Target: surface.Target{Slot: surface.SlotParam, Param: 1}},
		}}}})
		in, err := tool.FromArguments(call.Caller{}, []byte(`{"id":"1","action":"`+c.action+`"}`))
		if err == nil {
			err = in.Check()
		}
		if (err == nil) != c.allowed {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
