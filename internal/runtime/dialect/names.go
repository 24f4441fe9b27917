package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

const maxName = 64

var underscores = strings.NewReplacer("-", "_", ".", "_")

// A renaming maps the arguments of one tool to their portable names.
type renaming map[string]string

func (r renaming) of(name string) string {
	if portable, ok := r[name]; ok {
		return portable
	}
	return name
}

func (r renaming) all(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = r.of(name)
	}
	return names
}

func (r renaming) template(uri string) string {
	for name, portable := range r {
		uri = strings.ReplaceAll(uri, "{"+name+"}", "{"+portable+"}")
	}
	return uri
}

// PortableNames returns a surface whose arguments have only letters, digits and
// underscores in their names. They still fill the same places. A name that needs
// no change wins a collision, and the others get a number.
func PortableNames(s *surface.Surface) *surface.Surface {
	out := new(*s)
	out.Tools, out.Resources = slices.Clone(s.Tools), slices.Clone(s.Resources)
	byTool := map[string]renaming{}
	for i, t := range s.Tools {
		if r := newRenaming(t); len(r) > 0 {
			byTool[t.Name], out.Tools[i] = r, r.tool(t)
		}
	}
	for i, resource := range s.Resources {
		out.Resources[i] = new(*resource)
		out.Resources[i].URI = byTool[resource.Tool].template(resource.URI)
	}
	if s.Scope != nil && len(s.Scope.Tools) > 0 {
		r := byTool[s.Scope.Tools[0]]
		out.Scope = new(*s.Scope)
		out.Scope.Argument, out.Scope.Templates = r.of(s.Scope.Argument), slices.Clone(s.Scope.Templates)
		for i, uri := range s.Scope.Templates {
			if at := slices.IndexFunc(s.Resources, func(r *surface.Resource) bool { return r.URI == uri }); at >= 0 {
				out.Scope.Templates[i] = out.Resources[at].URI
			}
		}
		// A bridge binds one name. If the tools would disagree on it, none is renamed.
		disagrees := func(tool string) bool { return byTool[tool].of(s.Scope.Argument) != out.Scope.Argument }
		if slices.ContainsFunc(s.Scope.Tools, disagrees) {
			return s
		}
	}
	return out
}

func newRenaming(t *surface.Tool) renaming {
	var taken []string
	for _, route := range t.Routes {
		for _, a := range route.Arguments {
			taken = append(taken, a.Name)
		}
	}
	r := renaming{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(taken))) {
		clean := underscores.Replace(name)
		if clean == name {
			continue
		}
		r[name] = clean
		for n := 2; slices.Contains(taken, r[name]); n++ {
			suffix := "_" + strconv.Itoa(n)
			r[name] = clean[:min(len(clean), maxName-len(suffix))] + suffix
		}
		taken = append(taken, r[name])
	}
	return r
}

func (r renaming) tool(t *surface.Tool) *surface.Tool {
	out := new(*t)
	out.Input = jsonval.EditMembers(t.Input, func(keyword string, value []byte) []byte {
		switch keyword {
		case "required":
			return appendTexts(nil, r.all(texts(value)))
		case "properties":
			renamed := []byte("{")
			for name, property := range jsonval.Members(value) {
				renamed = append(jsonval.AppendName(renamed, r.of(string(name))), property...)
			}
			return append(renamed, '}')
		}
		return value
	})
	out.Paging, out.Routes = r.all(t.Paging), slices.Clone(t.Routes)
	for i := range out.Routes {
		route := &out.Routes[i]
		route.When.Present, route.When.Absent = r.all(route.When.Present), r.all(route.When.Absent)
		route.Arguments = slices.Clone(route.Arguments)
		for j, a := range route.Arguments {
			route.Arguments[j].Name = r.of(a.Name)
		}
	}
	return out
}
