package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

func (d difference) op() gen.Op {
	switch {
	case d.before.entity == nil:
		return gen.OpInsert
	case d.after.entity == nil:
		return gen.OpDelete
	}
	return gen.OpUpdate
}

// A part is one value of a delta: a property, an endpoint or the id.
type part struct {
	entityState
	image    *gen.Image
	property *model.Property
	json     []byte
}

// delta returns d as a page shows it, and the bytes that it takes. It leaves out the
// largest values until that is at most most.
func (d difference) delta(t *model.EntityType, most int) (delta gen.Delta, bytes int) {
	parts := make([]part, 0, len(t.Properties)+3)
	values := make([]byte, 0, 256) // the JSON of all parts
	image := func(s entityState) *gen.Image {
		if s.entity == nil {
			return nil
		}
		image := &gen.Image{Properties: append(make([]byte, 0, 256), '{')}
		add := func(fields ...*model.Property) {
			for _, p := range fields {
				start := len(values)
				values = value.AppendJSON(values, p.Type, s.entity.field(p))
				parts = append(parts, part{s, image, p, values[start:]})
				bytes += len(p.Name) + len(values[start:]) + len(`"":,`)
			}
		}
		if len(parts) == 0 { // the two images share it
			add(model.ID)
		}
		if t.Kind == model.Edge {
			image.Endpoints = &gen.Endpoints{}
			bytes += len(`"endpoints":{},`)
			add(model.Src, model.Dst)
		}
		add(t.Properties...)
		return image
	}
	delta.Before, delta.After = image(d.shown()), image(d.after)
	delta.Kind, delta.Op = gen.EntityKind(t.Kind), d.op()
	delta.Type = gen.TypeRef{Id: string(t.Kind) + ":" + t.Name, Name: t.Name}
	bytes += deltaOverhead + 2*len(t.Name)

	for bytes > most && len(parts) > 0 {
		largest := slices.MaxFunc(parts, func(a, b part) int { return cmp.Compare(len(a.json), len(b.json)) })
		left := largest.leftOut(t)
		saved := left.Bytes - len(left.Query) - deltaOverhead
		if saved <= 0 {
			break
		}
		largest.image.LeftOut = append(largest.image.LeftOut, left)
		parts = slices.DeleteFunc(parts, func(p part) bool {
			return p.image == largest.image && p.property == largest.property
		})
		bytes -= saved
	}
	for _, p := range parts {
		switch p.property {
		case model.ID:
			delta.Id = d.id
		case model.Src:
			p.image.Endpoints.From = p.entity.From
		case model.Dst:
			p.image.Endpoints.To = p.entity.To
		default:
			p.image.Properties = append(appendName(p.image.Properties, p.property.Name), p.json...)
		}
	}
	for _, image := range []*gen.Image{delta.Before, delta.After} {
		if image != nil {
			image.Properties = append(image.Properties, '}')
		}
	}
	return delta, bytes
}

// leftOut stands for p, with the GQ that reads it.
func (p *part) leftOut(t *model.EntityType) gen.LeftOut {
	binding, name, op := "$x: "+t.Name, p.property.Name, "="
	if t.Kind == model.Edge {
		binding = "$_ $x:" + strings.ToLower(t.Name) + " $_"
	}
	if p.property.Index < 0 {
		name = "@" + name
	}
	start, items := idStart(p.entity.ID), "$x."+name
	if start != p.entity.ID {
		op = "starts_with"
		if p.property != model.ID {
			items += ", $x.@id" // as others may start the same
		}
	}
	query := fmt.Sprintf("query value() { match { %s $x.@id %s %s } return { %s } }",
		binding, op, value.AppendString(nil, start), items)
	return gen.LeftOut{Property: name, Bytes: len(p.json), Snapshot: p.commit.Commit.ID, Query: query}
}

// appendName adds the name of a member to the JSON object that dst ends in.
func appendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(value.AppendString(dst, name), ':')
}
