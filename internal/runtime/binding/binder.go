// Package binding turns an HTTP request, or a tool's arguments, into the one
// [call.Request] that both stand for, validates it, and can write it out as an
// HTTP request again.
package binding

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/route"
)

// A Binder binds the requests of one API. It is safe for concurrent use.
type Binder struct {
	// Schemas compiles the surface's schemas.
	Schemas *schema.Set
	// Router holds every route of the document, enabled or not.
	Router route.Router[*Operation]
	// Options may be changed until the first request.
	Options

	// lax holds the routes as a server reads them that ignores case and empty
	// segments. It is filled only if hasReserved.
	lax         route.Router[struct{}]
	hasReserved bool

	operations map[string]*Operation
	forwarding bool
	// credentialKeys holds the query parameters that security schemes name.
	credentialKeys []string
}

// Options say how strictly requests are read.
type Options struct {
	// Typed says that handlers take generated Go types, so that what those would
	// round, or a tool's member that they would drop, is refused.
	Typed bool
	// SkipFormats leaves the format of a string for the next server to judge.
	SkipFormats bool
	// Lenient lets a body that breaks its schema through, but for what policy reads.
	Lenient bool
	// IgnoreUnknownQuery drops a route's undeclared query parameters.
	IgnoreUnknownQuery bool
	// CredentialsInQuery admits the query keys that security schemes name, for
	// the program to read. An upstream never sees one.
	CredentialsInQuery bool
}

// New returns the binder of s. When forwarding, path values are also held to
// what an upstream that decodes before it routes would make of them.
func New(s *surface.Surface, forwarding bool) *Binder {
	b := &Binder{
		Schemas:    schema.NewSet(s.Schemas),
		operations: make(map[string]*Operation, len(s.Operations)),
		forwarding: forwarding,
		Options:    Options{Typed: !forwarding, SkipFormats: forwarding, CredentialsInQuery: !forwarding},
	}
	for _, scheme := range s.Security {
		if scheme.In == surface.InQuery {
			b.credentialKeys = append(b.credentialKeys, scheme.Name)
		}
	}
	for i, op := range s.Operations {
		bound := &Operation{Operation: op, Index: i, binder: b, template: route.Parse(op.Path, op.Spanning...)}
		bound.plan = sync.OnceValues(bound.compile)
		b.operations[op.ID] = bound
		b.Router.Add(op.Method, bound.template, bound)
		bound.first = cmp.Or(b.operations[op.SharedWith], bound)
		if first := bound.first; first != bound {
			if first.sharing == nil {
				first.sharing = []*Operation{first}
			}
			first.sharing = append(first.sharing, bound)
		}
	}
	b.reserve(s)
	return b
}

// Operation returns the operation with the given id, or nil.
func (b *Binder) Operation(id string) *Operation { return b.operations[id] }

// An Operation is a route with what it takes to bind its requests.
type Operation struct {
	*surface.Operation
	// Index is the operation's position in the surface.
	Index int

	binder   *Binder
	template *route.Template
	// first is the operation that the router has for this method and path, and
	// its sharing holds all that have them, if there are several.
	first   *Operation
	sharing []*Operation
	// reserved holds the selectors of removed operations that had them too.
	reserved [][]surface.Selector
	// plan is made on first use, so that a large API starts at once.
	plan func() (*plan, error)
}

type plan struct {
	params []param
	// path holds the index of the parameter for each name in the template.
	path []int
	// alone is true if no values without slashes can make another route's path.
	alone bool
	// query holds the query parameters, and queryIndex their indexes.
	query      form
	queryIndex []int
	media      []media
	// judged holds the paths in the body that policy reads.
	judged [][]string
}

type param struct {
	field
	// header is the canonical name of a header parameter.
	header string
	// condition is true for a header that makes a request conditional.
	condition bool
	// judged is true when policy reads the value.
	judged bool
	// spans is true for a path value that may hold several segments.
	spans bool
}

type media struct {
	*surface.Media
	schema *schema.Shape
	form   form
	// essence is the type without parameters, in lower case.
	essence string
	// guarded is the data of an XML body, if it has readOnly properties.
	guarded *schema.Shape
}

func (op *Operation) compile() (*plan, error) {
	p := &plan{params: make([]param, len(op.Params)), alone: op.first.standsAlone()}
	p.query.ofWrite = !op.ReadOnly
	p.query.reserved = func(key string) bool {
		return isMethodOverride(key) || slices.Contains(op.binder.credentialKeys, key)
	}
	for i, declared := range op.Params {
		compiled, err := op.binder.Schemas.Compile(declared.Schema)
		if err != nil {
			return nil, fmt.Errorf("schema of %s parameter %q: %w", op.ID, declared.Name, err)
		}
		p.params[i].field = field{
			name: declared.Name, style: declared.Style, explode: declared.Explode, shape: compiled,
			keepsReserved: declared.AllowReserved, allowsEmpty: declared.AllowEmpty,
		}
		switch declared.In {
		case surface.InQuery:
			p.query.fields, p.queryIndex = append(p.query.fields, p.params[i].field), append(p.queryIndex, i)
		case surface.InCookie:
			p.params[i].explode = declared.Explode && declared.Style == surface.StyleCookie
		case surface.InHeader:
			p.params[i].header = http.CanonicalHeaderKey(declared.Name)
			p.params[i].condition = strings.Contains("-"+p.params[i].header, "-If-")
		}
	}
	for _, name := range op.template.Names {
		i := slices.IndexFunc(op.Params, func(p surface.Param) bool { return p.In == surface.InPath && p.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("%s has no parameter for {%s}", op.ID, name)
		}
		p.path, p.params[i].spans = append(p.path, i), slices.Contains(op.Spanning, name)
	}
	for _, e := range op.Rule.Context {
		switch e.Source {
		case surface.FromParam:
			p.params[e.Param].judged = true
		case surface.FromRequestBody:
			p.judged = append(p.judged, slices.Collect(jsontext.Pointer(e.Name).Tokens()))
		}
	}
	if op.Body == nil {
		return p, nil
	}
	for i := range op.Body.Media {
		m := media{Media: &op.Body.Media[i], essence: wire.Essence(op.Body.Media[i].Type)}
		m.form.ofWrite = !op.ReadOnly
		if err := op.binder.compileMedia(&m); err != nil {
			return nil, fmt.Errorf("schema of %s body: %w", op.ID, err)
		}
		p.media = append(p.media, m)
	}
	return p, nil
}

func (b *Binder) compileMedia(m *media) (err error) {
	if m.schema, err = b.Schemas.Compile(m.Schema); err != nil {
		return err
	}
	m.form.reserved = isMethodOverride
	for _, f := range m.Fields {
		m.form.fields = append(m.form.fields, field{
			name: f.Name, style: f.Style, explode: f.Explode, shape: m.schema.Member(f.Name),
			keepsReserved: f.AllowReserved,
		})
	}
	if m.XML == nil {
		return nil
	}
	data, err := b.Schemas.Compile(m.XML.Schema)
	if b.Typed {
		m.schema = data
	}
	if err == nil && !b.Lenient && hasReadOnly(data) {
		m.guarded = data
	}
	return err
}

func hasReadOnly(s *schema.Shape) bool {
	return slices.ContainsFunc(s.Marks(), func(m schema.Mark) bool { return m.ReadOnly })
}
