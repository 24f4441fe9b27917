package binding

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// FromHTTP reads a request that the router matched to op, with the path values
// that the router found. The body may have maxBody bytes unless the operation
// states a limit of its own.
func (op *Operation) FromHTTP(r *http.Request, pathValues []string, maxBody int64) *Input {
	in := newInput(op)
	if in.unreadable == nil {
		in.unreadable = in.readParams(r, pathValues)
	}
	if op.MaxBodyBytes > 0 {
		maxBody = op.MaxBodyBytes
	}
	if in.unreadable == nil {
		in.unreadable = in.readBody(r, maxBody)
	}
	in.ByRoute, in.Accept = true, r.Header.Get("Accept")
	return in
}

func (in *Input) readParams(r *http.Request, pathValues []string) error {
	for n, i := range in.plan.path {
		var err error
		if in.Params[i], err = in.plan.params[i].split(wire.Unescape(pathValues[n])); err != nil {
			return refuse(in.plan.params[i].name, err.Error())
		}
	}
	for i, declared := range in.Operation.Params {
		var err error
		switch p := &in.plan.params[i]; declared.In {
		case surface.InHeader:
			in.Params[i], err = p.readHeader(r.Header)
		case surface.InCookie:
			in.Params[i], err = p.readCookie(r)
		}
		if err != nil {
			return refuse(declared.Name, err.Error())
		}
	}
	// Other undeclared headers are dropped; these would make the write unconditional.
	for _, name := range [...]string{"If-Match", "If-None-Match", "If-Unmodified-Since"} {
		declares := func(p param) bool { return p.header == name }
		if !in.Operation.ReadOnly && r.Header[name] != nil && !slices.ContainsFunc(in.plan.params, declares) {
			return refuse(name, "is not a condition that this operation takes")
		}
	}
	if r.URL.RawQuery == "" {
		return nil
	}
	return in.readQuery(r.URL.RawQuery)
}

// joinList makes one list of a header's lines, without the spaces that may
// surround its elements.
func joinList(lines []string) string {
	elements := strings.Split(strings.Join(lines, ","), ",")
	for i := range elements {
		elements[i] = strings.TrimSpace(elements[i])
	}
	return strings.Join(elements, ",")
}

func (p *param) readHeader(header http.Header) (any, error) {
	switch lines := header[p.header]; {
	case len(lines) == 0:
		return nil, nil
	case p.shape.Declares(schema.Array) && p.style != surface.StyleJSON:
		return p.split(joinList(lines))
	case len(lines) > 1:
		return nil, errRepeated
	default:
		return p.split(lines[0])
	}
}

func (in *Input) readQuery(encoded string) error {
	pairs, err := parsePairs(encoded)
	if err != nil {
		return fault.New(fault.BadRequest, "the query %v", err)
	}
	binder := in.Route.binder
	values, err := in.plan.query.read(pairs)
	if err != nil {
		return worded(err)
	}
	for n, v := range values {
		in.Params[in.plan.queryIndex[n]] = v
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		credential := binder.CredentialsInQuery && slices.Contains(binder.credentialKeys, key)
		ignored := binder.IgnoreUnknownQuery && !in.plan.query.resembles(key) && !isMethodOverride(key)
		if !credential && !ignored {
			return refuse(key, "is unknown"+suggest.Hint(key, in.plan.query.names()))
		}
	}
	return nil
}

func (in *Input) readBody(r *http.Request, limit int64) error {
	if in.Operation.Body == nil {
		return in.expectNoBody(r)
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return fault.New(fault.UnsupportedMediaType,
			"the body must not be compressed; its Content-Encoding is %.40q", encoding)
	}
	contentType := r.Header.Get("Content-Type")
	m := in.plan.mediaFor(contentType)
	switch {
	case r.ContentLength > limit:
		return tooLarge(limit, r.ContentLength)
	case m == nil && r.ContentLength > 0:
		return in.plan.unsupported(contentType)
	case m != nil && m.Kind == surface.MediaText && strings.HasSuffix(m.essence, "yaml") &&
		!in.Route.binder.Lenient && hasReadOnly(in.plan.media[0].schema):
		// A server binds it to the same model, and we would not see what it sets.
		return fault.New(fault.UnsupportedMediaType,
			"read-only properties cannot be taken out of YAML; send %s", in.plan.media[0].Type)
	case in.Route.Streams(r):
		in.startUpload(m, r, limit)
		return nil
	}
	data, err := ReadBody(r, limit)
	switch {
	case err != nil:
		return err
	case len(data) == 0 && (contentType == "" || m == nil || m.Kind == surface.MediaJSON):
		return nil // no bytes are an empty file, text or form only where one is announced
	case m == nil:
		return in.plan.unsupported(contentType)
	}
	return in.decodeBody(m, contentType, data)
}

// expectNoBody stops a write from running without a body that its caller thought
// would count. Many clients send an empty object where there is nothing to say.
func (in *Input) expectNoBody(r *http.Request) error {
	if r.ContentLength == 0 || in.Operation.ReadOnly {
		return nil
	}
	data, err := ReadBody(r, 64)
	text := strings.Join(strings.Fields(string(data)), "")
	if err != nil || text != "" && text != "{}" && text != "null" {
		return fault.New(fault.BadRequest, "this operation takes no body")
	}
	return nil
}
