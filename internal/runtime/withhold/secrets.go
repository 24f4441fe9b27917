package withhold

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// secrets are the properties of an operation's answers that one caller may not
// see. While there are any, nothing is sent that has not been searched for them.
type secrets struct {
	// held says, for each action that reveals a property, whether the caller holds it.
	held map[string]bool
	// names lets a property be found where the schema does not expect it.
	names map[string]schema.Mark
}

// secretsFrom returns nil for a caller who may see everything.
func secretsFrom(ctx context.Context, op *surface.Operation, chain Chain) *secrets {
	if len(op.Rule.Secrets) == 0 {
		return nil
	}
	s := &secrets{held: map[string]bool{}, names: map[string]schema.Mark{}}
	for _, secret := range op.Rule.Secrets {
		if _, asked := s.held[secret.Action]; !asked {
			s.held[secret.Action] = chain.Holds(ctx, secret.Action)
		}
		if !s.held[secret.Action] {
			s.names[secret.Property] = schema.Mark{Reveal: secret.Action}
		}
	}
	if len(s.names) == 0 {
		return nil
	}
	return s
}

func (s *secrets) hides(m schema.Mark) bool {
	return m.WriteOnly || m.Reveal != "" && !s.held[m.Reveal]
}

var (
	errStream    = errors.New("it is a stream")
	errNoMembers = errors.New("it is not a JSON object or array")
	errUnknown   = errors.New("the document does not describe it")
)

// stripSecrets is [answer.strip] for an answer that may hold secrets.
func (a *answer) stripSecrets(text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' && text[0] != '[' && string(text) != "null" {
		return nil, errNoMembers // a bare string could be the secret itself
	}
	shapes := []*schema.Shape{nil}
	declared := a.op.Response(a.status)
	if s := a.marked[declared]; s != nil && s[0].json {
		shapes[0] = s[0].Shape
	} else if a.status >= http.StatusMultipleChoices && !slices.Contains(refusedUnread, a.status) {
		return nil, errUnknown // its message may quote the record
	}
	for _, s := range a.bodies {
		if s.Shape != shapes[0] {
			shapes = append(shapes, s.Shape)
		}
	}
	withheld := map[string]bool{}
	for _, shape := range shapes {
		kept, removed, err := shape.Strip(text, a.secrets.hides, a.secrets.names)
		if err != nil {
			return nil, err
		}
		text = kept
		for _, r := range removed {
			if name, _ := r.Path[len(r.Path)-1].(string); !r.Mark.WriteOnly {
				withheld[url.PathEscape(name)] = true
			}
		}
	}
	if len(withheld) > 0 {
		a.Header().Set(wire.HeaderWithheld, strings.Join(slices.Sorted(maps.Keys(withheld)), ", "))
	}
	return text, nil
}

// refusedUnread holds the statuses that are given without reading a record.
var refusedUnread = []int{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound,
	http.StatusMethodNotAllowed, http.StatusTooManyRequests,
}

// stripDetails returns a handler's error without secrets among its details.
func (s *secrets) stripDetails(err error) error {
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok || len(refusal.Details) == 0 {
		return err
	}
	stripped := *refusal
	stripped.Details = map[string]any{}
	text, _ := json.Marshal(refusal.Details) // what cannot be encoded cannot be stripped, and is left out
	if kept, _, err := (*schema.Shape)(nil).Strip(text, s.hides, s.names); err == nil {
		for name, value := range jsonval.Members(kept) {
			stripped.Details[string(name)] = jsontext.Value(value)
		}
	}
	return &stripped
}
