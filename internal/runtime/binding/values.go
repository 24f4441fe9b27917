package binding

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// FromValues makes the request that a client is about to send. It leaves the
// schemas to the server, and refuses only what the wire would garble or take to
// another route. A body without Bytes is encoded from its Value as Media[media],
// with its Files, which are read only as it is sent.
func (op *Operation) FromValues(params []any, media int, body *call.Body) (*call.Request, error) {
	in := newInput(op)
	if in.unreadable != nil {
		return nil, in.unreadable
	}
	in.Params, in.tool = params, &toolRoute{Route: new(surface.Route)}
	for i, v := range params {
		if v == nil && op.Params[i].In != surface.InPath {
			continue
		}
		if _, err := in.sendable(i); err != nil {
			return nil, fmt.Errorf("%q %w", op.Params[i].Name, err)
		}
	}
	in.Body = body
	if body != nil && body.Bytes == nil {
		in.setBody(&in.plan.media[media], body.Value)
		in.attach(body.Files)
		if err := in.encodeBody(); err != nil {
			return nil, worded(err)
		}
		in.body.Length = -1 // of the files
	}
	return &in.Request, in.checkPath()
}

func (in *Input) attach(files map[string][]call.File) {
	in.parts = map[string][]part{}
	object, _ := in.body.Value.(map[string]any)
	for name := range files {
		for _, file := range files[name] {
			in.parts[name] = append(in.parts[name], part{File: file, isFile: true})
		}
		object[name] = make([]any, len(files[name]))
	}
}
