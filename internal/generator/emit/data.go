package emit

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// keepGroups takes from a surface the tools and resources of the groups that names
// leaves out. Their routes stay, so that no path value can reach them.
func keepGroups(s *surface.Surface, names []string) error {
	enabled, err := surface.EnabledGroups(s.Groups, names)
	if err != nil || len(names) == 0 {
		return err
	}
	for i, g := range s.Groups {
		s.Groups[i].Enabled, s.Groups[i].Omitted = enabled[g.Name], !enabled[g.Name]
	}
	s.Tools = s.OfferedTools(enabled)
	offered, tools := map[string]bool{}, map[string]bool{"": true} // a resource may need no tool
	for _, t := range s.Tools {
		tools[t.Name] = true
		for _, r := range t.Routes {
			offered[r.Operation] = true
		}
	}
	s.Resources = slices.DeleteFunc(s.Resources, func(r *surface.Resource) bool { return !tools[r.Tool] })
	for _, op := range s.Operations {
		if !enabled[op.Group] {
			op.Body, op.Responses, op.NoTool = nil, nil, "its group was left out when generating"
		} else if !offered[op.ID] && op.NoTool == "" {
			op.NoTool = "its tool also needs a group that was left out when generating"
		}
	}
	return nil
}

// dataFiles returns the files that are not Go.
func dataFiles(doc *document.Document, s *surface.Surface, notice string) ([]File, error) {
	surfaceJSON, err := json.Marshal(s, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	enabled, err := surface.EnabledGroups(s.Groups, nil)
	tools := jsontext.Value(surface.ToolList(s.OfferedTools(enabled), s.Scope))
	if err := cmp.Or(err, tools.Indent(jsontext.WithIndent("  "))); err != nil {
		return nil, err
	}
	const levels = 2
	return []File{
		{"tools.json", append(tools, '\n')},
		{"tools.md", reference(s, notice)},
		{"surface.gen.json", append(lineByEntry(nil, surfaceJSON, levels), '\n')},
		{"document.gen.json", append(lineByEntry(nil, doc.JSON(), levels), '\n')},
	}, nil
}

// lineByEntry appends compact JSON with each element of its top levels on a line
// of its own: an operation, a tool, a path. Changes then merge, while the schemas,
// which the runtime sends as they stand, stay compact.
func lineByEntry(out, text []byte, levels int) []byte {
	if levels == 0 || text[0] != '{' && text[0] != '[' {
		return append(out, text...)
	}
	out = append(slices.Grow(out, len(text)+len(text)/100), text[0])
	separator := "\n"
	for name, value := range jsonval.Members(text) {
		out = append(jsonval.AppendString(append(out, separator...), name), ':')
		out, separator = lineByEntry(out, value, levels-1), ",\n"
	}
	for element := range jsonval.Elements(text) {
		out, separator = lineByEntry(append(out, separator...), element, levels-1), ",\n"
	}
	return append(out, '\n', text[len(text)-1])
}
