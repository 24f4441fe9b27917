package compile_test

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/dialect"
)

var (
	toolName     = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
	argumentName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

// checkSurface holds a surface to what the runtime and real clients rely on.
func checkSurface(t *testing.T, s *surface.Surface) {
	t.Helper()
	if _, err := json.Marshal(s); err != nil {
		t.Fatalf("the surface does not encode: %v", err)
	}
	set := schema.NewSet(s.Schemas)
	compiles := func(where string, text surface.Schema) *schema.Shape {
		shape, err := set.Compile(text)
		if err != nil {
			t.Errorf("%s: %v", where, err)
		}
		return shape
	}
	used := map[string]bool{}
	for _, tool := range s.Tools {
		if !toolName.MatchString(tool.Name) || tool.Description == "" {
			t.Errorf("tool %q has a bad name or no description", tool.Name)
		}
		compiles(tool.Name+" input", tool.Input)
		compiles(tool.Name+" output", tool.Output)
		input := checkPublished(t, tool.Name+" input", tool.Input, "$ref", "oneOf", "allOf", "nullable", "readOnly")
		checkPublished(t, tool.Name+" portable input", dialect.Portable(tool.Input, true),
			"anyOf", "format", "pattern", "additionalProperties", "null")
		if tool.Output != nil {
			checkPublished(t, tool.Name+" output", tool.Output,
				"$ref", "oneOf", "allOf", "enum", "format", "pattern", "minimum", "maxLength", "prefixItems")
			checkPublished(t, tool.Name+" portable output", dialect.Portable(tool.Output, false), "anyOf", "null")
		}
		names := map[string]bool{}
		for _, route := range tool.Routes {
			used[route.Operation] = true
			for _, a := range route.Arguments {
				if names[a.Name] = true; !argumentName.MatchString(a.Name) {
					t.Errorf("%s has the argument %q", tool.Name, a.Name)
				}
			}
		}
		got, want := slices.Sorted(maps.Keys(input["properties"].(map[string]any))), slices.Sorted(maps.Keys(names))
		if !slices.Equal(got, want) {
			t.Errorf("%s publishes %v and takes %v", tool.Name, got, want)
		}
		if len(tool.Input) > 32<<10 && len(names) < 500 {
			t.Errorf("%s has an input schema of %d bytes", tool.Name, len(tool.Input))
		}
	}
	ids := map[string]bool{}
	for _, op := range s.Operations {
		if ids[op.ID] || op.ID == "" || used[op.ID] == (op.NoTool != "") {
			t.Errorf("operation %q: repeated %t, has a tool %t, excused by %q",
				op.ID, ids[op.ID], used[op.ID], op.NoTool)
		}
		ids[op.ID] = true
		path := op.Path
		for _, p := range op.Params {
			compiles(op.ID+" "+p.Name, p.Schema)
			if p.In == surface.InPath {
				if !strings.Contains(path, "{"+p.Name+"}") {
					t.Errorf("%s has no place for %q", op.Path, p.Name)
				}
				path = strings.ReplaceAll(path, "{"+p.Name+"}", "")
			}
		}
		if strings.ContainsAny(path, "{?#") {
			t.Errorf("%s cannot be filled in", op.Path)
		}
		if op.Body != nil {
			for _, m := range op.Body.Media {
				compiles(op.ID+" "+m.Type, m.Schema)
			}
		}
		for _, r := range op.Responses {
			marks := compiles(op.ID+" "+r.Status, r.Schema).Marks()
			if !r.WriteOnly && slices.ContainsFunc(marks, func(m schema.Mark) bool { return m.WriteOnly }) {
				t.Errorf("%s would send the writeOnly property of response %s", op.ID, r.Status)
			}
		}
	}
}

// checkPublished returns the decoded schema. Banned lists keywords, and "null"
// for any type that is not a single name.
func checkPublished(t *testing.T, where string, text surface.Schema, banned ...string) map[string]any {
	t.Helper()
	var root map[string]any
	err := json.Unmarshal(text, &root)
	if err != nil || root["type"] != "object" || root["anyOf"] != nil || bytes.ContainsAny(text, "\n") {
		t.Fatalf("%s is not a compact object schema (%v): %.300s", where, err, text)
	}
	var visit func(v any)
	visit = func(v any) {
		s, ok := v.(map[string]any)
		if !ok {
			t.Fatalf("%s has the subschema %v", where, v)
		}
		types, several := s["type"].([]any)
		if (s["type"] == "array" || slices.Contains(types, "array")) && s["items"] == nil {
			t.Errorf("%s has an array without items", where)
		}
		if (several || s["type"] == "null") && slices.Contains(banned, "null") {
			t.Errorf("%s has the type %v", where, s["type"])
		}
		for key, value := range s {
			switch {
			case slices.Contains(banned, key):
				t.Errorf("%s has %s", where, key)
			case key == "items", key == "additionalProperties" && value != false:
				visit(value)
			case key == "properties":
				for _, sub := range value.(map[string]any) {
					visit(sub)
				}
			case key == "anyOf" || key == "prefixItems":
				for _, sub := range value.([]any) {
					visit(sub)
				}
			}
		}
	}
	visit(root)
	return root
}
