package compile

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// An argument is one place in a request that a caller can fill.
type argument struct {
	name   string
	target surface.Target
	// wire is its name in the request, and place is "body" or a location.
	wire, place string
	// at is where it is declared, and renamed where the document gave it its
	// name, if it did.
	at, renamed *node
	// needed is true when the request must have it; required, when the caller
	// must give it.
	needed, required bool

	schema            *model.Schema
	form              form
	description, note string
}

const bodyPlace = "body"

// slots returns every place of an operation's request, not yet named.
func (c *compiler) slots(op *Operation) []*argument {
	var all []*argument
	for i, p := range op.Parameters {
		param := op.Params[i]
		a := &argument{
			target: surface.Target{Slot: surface.SlotParam, Param: i}, wire: p.Name, place: p.In, at: p.Node,
			schema: p.Schema, description: p.Description,
			needed: param.Required, required: param.Required && param.Default == nil, form: form{noNull: true},
		}
		if p.Deprecated {
			a.note = "Deprecated."
		}
		all = append(all, a)
	}
	switch {
	case op.Body == nil:
		return all
	case slices.ContainsFunc(op.Body.Media, isChoice):
		return append(all, c.choiceSlots(op)...)
	}
	return append(all, c.bodySlots(op)...)
}

func (c *compiler) bodySlots(op *Operation) (all []*argument) {
	media, s := op.Body.Media[0], op.body
	if !flattens(media.Kind, s) {
		return []*argument{c.wholeBody(op)}
	}
	for _, name := range s.Members() {
		if s.Hides(name, model.Request) {
			continue
		}
		a := &argument{
			target: surface.Target{Slot: surface.SlotMember, Member: name}, wire: name, place: bodyPlace,
			at: cmp.Or(cmp.Or(s.Declarations(name)...), s.Node()), schema: s.Property(name),
			needed: s.Requires(name), form: form{files: isFileField(media.Fields, name)},
		}
		if a.needed && a.schema.Default() == nil {
			a.required = op.Body.Required
			if !a.required {
				a.note = "Required if any other part of the body is given."
			}
		}
		all = append(all, a)
	}
	return all
}

// flattens reports whether a body is an object with fixed properties. A choice
// or a condition that only constrains those properties leaves it one.
func flattens(kind surface.MediaKind, s *model.Schema) bool {
	fixed := s.Types == model.Object && (len(s.Properties) > 0 || s.Closed) && !s.Has("patternProperties") &&
		!s.Additional().Constrains() && !s.Inner("unevaluatedProperties").Constrains()
	if kind == surface.MediaText || kind == surface.MediaBinary || !fixed || s.Node().Get("discriminator") != nil {
		return false
	}
	branches := s.Conditionals()
	for _, u := range s.Unions {
		if u.Discriminator != "" {
			return false
		}
		branches = append(branches, u.Schemas()...)
	}
	undeclared := func(name string) bool { return !s.Declares(name) }
	return !slices.ContainsFunc(branches, func(branch *model.Schema) bool {
		return len(branch.Unions) > 0 || !branch.Additional().IsAny() ||
			slices.ContainsFunc(branch.Members(), undeclared)
	})
}

func (c *compiler) wholeBody(op *Operation) *argument {
	body, media := op.BodyNode(), op.Body.Media[0]
	a := &argument{
		target: surface.Target{Slot: surface.SlotBody}, wire: bodyPlace, place: bodyPlace, at: body, schema: op.body,
		needed: op.Body.Required, required: op.Body.Required,
		description: cmp.Or(body.Get("description").Text(), op.body.Description()),
		form:        form{noNull: media.Kind != surface.MediaJSON, fields: media.Fields},
	}
	switch {
	case media.Kind == surface.MediaBinary:
		a.form.files = true
		a.schema = c.bytesSchema(body)
	case media.Kind == surface.MediaMultipart && op.body.Types == model.Array:
		a.note = "Sent as " + media.Type + ", with a part for each item. A file is given in base64."
		return a
	case media.Kind != surface.MediaText:
		return a
	case media.Schema == nil:
		a.schema = c.model.Make(body, "string")
	}
	a.note = "Sent as " + media.Type + "."
	if op.body.IsXML(media.Type) {
		a.note += " Its form, where ? follows what is optional and * what repeats: " + op.body.SketchXML()
	}
	return a
}

func (c *compiler) bytesSchema(at *node) *model.Schema {
	return c.model.Make(at, "string", document.Member{Key: "format", Value: at.NewString("binary")})
}

// arguments settles an entry's arguments and fixed values.
func (c *compiler) arguments(e *entry) {
	all := c.slots(e.op)
	var wires []string
	for _, a := range all {
		wires = append(wires, a.wire)
		a.renamed = c.renames.Get(a.wire)
		if a.renamed != nil {
			c.renamed[a.wire] = true
		}
	}
	// A key is a wire name, or PLACE.NAME where two places share one.
	find := func(key string, at *node) []*argument {
		other := func(a *argument) bool { return a.wire != key && a.place+"."+a.wire != key }
		found := slices.DeleteFunc(slices.Clone(all), other)
		if len(found) == 0 {
			c.problems.Errorf(at.KeyPos(), "use the name that the request has"+suggest.Hint(key, wires),
				"%s has no parameter or body property %q", e.op.route(), key)
		}
		return found
	}
	for _, m := range c.names(e.node.Get("arguments"), "arguments").Members() {
		for _, a := range find(m.Key, m.Value) {
			a.renamed = m.Value
		}
	}
	gone := map[*argument]bool{}
	fix := func(a *argument, v *node) {
		if !gone[a] {
			gone[a], e.fixed = true, append(e.fixed, surface.Fixed{Target: a.target, Value: v.JSON()})
		}
	}
	for _, m := range c.mapping(e.node.Get("set"), "set").Members() {
		for _, a := range find(m.Key, m.Value) {
			fix(a, m.Value)
			if !a.schema.Admits(m.Value) {
				c.problems.Errorf(m.Value.Pos(), "set a value that its schema allows",
					"%s is not a valid value of %q", m.Value.JSON(), m.Key)
			}
		}
	}
	hide := func(a *argument, at *node) {
		if a.needed && !gone[a] && a.schema.Default() == nil {
			c.problems.Errorf(at.Pos(), "give it a value under set", "%q is required, so it cannot be hidden", a.wire)
		}
		gone[a] = true
	}
	for _, item := range c.list(e.node, "hide") {
		for _, a := range find(item.Text(), item) {
			hide(a, item)
		}
	}
	for i, p := range e.op.Parameters {
		switch {
		case p.Fixed:
			fix(all[i], p.Schema.Default())
		case p.hidden:
			hide(all[i], p.Node)
		}
	}
	all = slices.DeleteFunc(all, func(a *argument) bool { return gone[a] })
	e.arguments = c.withFileDetails(all, c.nameArguments(all))
}

var placeRanks = []string{bodyPlace, "path", "query", "header", "cookie"}

// nameArguments gives each a unique name. A name goes first to an argument that
// the document gave it to, then to one that has it on the wire, then by place.
// It returns them by name.
func (c *compiler) nameArguments(all []*argument) map[string]*argument {
	claim := func(a *argument) int {
		rank := slices.Index(placeRanks, a.place)
		switch {
		case a.renamed != nil:
			return rank
		case a.name == a.wire:
			return rank + len(placeRanks)
		}
		return rank + 2*len(placeRanks)
	}
	for _, a := range all {
		a.name = cmp.Or(a.renamed.Text(), cleanName(a.wire), "argument")
	}
	holders := make(map[string]*argument, len(all))
	var displaced []*argument
	byClaim := func(a, b *argument) int { return claim(a) - claim(b) }
	for _, a := range slices.SortedStableFunc(slices.Values(all), byClaim) {
		holder := holders[a.name]
		if holder == nil {
			holders[a.name] = a
			continue
		}
		displaced = append(displaced, a)
		if holder.renamed != nil && holder.wire != a.wire {
			c.problems.Errorf(holder.renamed.Pos(), "choose another name, or rename the other too",
				"argument %q is already the name of %s %q at %s",
				a.name, a.place, a.wire, a.at.Pos())
		}
	}
	for _, a := range displaced {
		a.name = freeName(a.name+"_"+a.place, holders)
		holders[a.name] = a
	}
	return holders
}

func freeName(base string, holders map[string]*argument) string {
	name := shorten(base)
	for i := 2; holders[name] != nil; i++ {
		name = shorten(base + "_" + strconv.Itoa(i))
	}
	return name
}

// withFileDetails adds the name and media type of each multipart file.
func (c *compiler) withFileDetails(named []*argument, holders map[string]*argument) (all []*argument) {
	for _, a := range named {
		all = append(all, a)
		if a.target.Slot != surface.SlotMember || !a.form.files {
			continue
		}
		for _, detail := range []struct {
			slot surface.Slot
			what string
		}{{surface.SlotFilename, "file name"}, {surface.SlotMediaType, "media type"}} {
			extra := &argument{
				name:        freeName(a.name+"_"+string(detail.slot), holders),
				target:      surface.Target{Slot: detail.slot, Member: a.wire},
				schema:      c.model.Make(a.at, "string"),
				description: "The " + detail.what + " of " + a.name + ".",
			}
			holders[extra.name], all = extra, append(all, extra)
		}
	}
	return all
}
