package bridge

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/stdio"
)

// FuzzFraming feeds a bound, read-only bridge any input. Each line must give
// one well-formed refusal, or a body in which a forgiving decoder, one that
// ignores case and takes the last duplicate, finds no write and no other site.
func FuzzFraming(f *testing.F) {
	for _, seed := range []string{
		request(1, methodCallTool, `{"name":"get","arguments":{"site":"north"}}`) + "\r\n\n" +
			request(`"a"`, "ping", "{}"),
		request(1, methodCallTool, `{"name":"get","arguments":null,"_meta":{}}`),
		request(1, methodCallTool, `{"name":"get","Name":"put","arguments":{"site":null,"SITE":"south"}}`),
		"[" + request(1, methodCallTool, `{"name":"put"}`) + "]",
		"\uFEFF{\"id\":1e400,\"result\":{}}\n{\"id\":\"\xff\"}\n{",
	} {
		f.Add([]byte(seed))
	}
	server := newFake(f, allTools, nil)
	b := &bridge{life: f.Context()}
	b.Options = Options{Target: resolve(f, server.URL, ""), Bound: "north", Wait: time.Minute}
	b.session.Store(&session{})
	f.Fuzz(func(t *testing.T, input []byte) {
		_ = stdio.Read(bytes.NewReader(input), maxLineBytes, func(line []byte) {
			m, failed := parseMessage(line)
			if m != nil && failed == nil {
				failed = b.admit(t.Context(), m)
			}
			switch {
			case failed != nil && m.id != nil:
				var out bytes.Buffer
				b.out = stdio.NewWriter(&out)
				b.answer(t.Context(), m.id, nil, failed)
				if !json.Valid(out.Bytes()) || bytes.Count(out.Bytes(), []byte("\n")) != 1 {
					t.Fatalf("%q is answered with %q", line, &out)
				}
			case failed == nil && m != nil:
				checkAdmitted(t, m.body)
			}
		})
	})
}

func checkAdmitted(t *testing.T, body jsontext.Value) {
	var sent struct {
		Method string
		Params struct {
			Name      string
			Arguments struct{ Site *string }
		}
	}
	if !json.Valid(body) || body.Kind() != '{' {
		t.Fatalf("%q is sent", body)
	}
	_ = json.Unmarshal(body, &sent) // members of other types stay zero
	name, site := sent.Params.Name, sent.Params.Arguments.Site
	bound := site != nil && *site == "north"
	allowed := name == "get" && bound || name == "sites" && (bound || site == nil)
	if sent.Method == methodCallTool && !allowed {
		t.Fatalf("%q is sent", body)
	}
}
