package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/surface"
)

// A promise is an output schema, which has only these assertions.
type promise struct {
	Type       any                 `json:"type"`
	AnyOf      []*promise          `json:"anyOf"`
	Items      *promise            `json:"items"`
	Properties map[string]*promise `json:"properties"`
	Additional *promise            `json:"additionalProperties"`
	Required   []string            `json:"required"`
}

func (p *promise) allows(name string) bool {
	list, _ := p.Type.([]any)
	return p.Type == nil || p.Type == name || slices.Contains(list, any(name)) ||
		name == "integer" && p.allows("number")
}

// declared holds a generated package's types by name. It reads the source, so
// that what it finds does not depend on the generator's own reasoning.
type declared map[string]ast.Expr

var scalars = map[string]string{
	"string": "string", "time.Time": "string", "openapi_types.Date": "string", "openapi_types.UUID": "string",
	"[]byte": "string", "bool": "boolean", "float64": "number", "json.Number": "number",
}

var integerType = regexp.MustCompile(`^u?int\d*$`)

func (d declared) underlying(t ast.Expr) ast.Expr {
	for {
		name, ok := t.(*ast.Ident)
		if !ok || d[name.Name] == nil {
			return t
		}
		t = d[name.Name]
	}
}

// jsonType returns what a Go type that cannot be null is written as, or "" for anything.
func (d declared) jsonType(t ast.Expr) string {
	t = d.underlying(t)
	if s, ok := t.(*ast.StructType); ok {
		if s.Fields.NumFields() == 1 && s.Fields.List[0].Names[0].Name == "union" {
			return ""
		}
		return "object"
	}
	switch text := types.ExprString(t); {
	case scalars[text] != "":
		return scalars[text]
	case integerType.MatchString(text):
		return "integer"
	case strings.HasPrefix(text, "[]"):
		return "array"
	case strings.HasPrefix(text, "map["):
		return "object"
	}
	return ""
}

// keeps returns an error unless every value of the Go type t fits p.
func (d declared) keeps(t ast.Expr, p *promise) error {
	if p == nil || p.Type == nil && p.AnyOf == nil {
		return nil
	}
	if p.AnyOf != nil {
		if !slices.ContainsFunc(p.AnyOf, func(branch *promise) bool { return d.keeps(t, branch) == nil }) {
			return fmt.Errorf("%s fits no branch", types.ExprString(t))
		}
		return nil
	}
	var inner ast.Expr
	switch t := d.underlying(t).(type) {
	case *ast.StarExpr:
		inner = t.X
	case *ast.IndexExpr: // a Nullable
		inner = t.Index
	}
	if inner != nil && p.allows("null") {
		return d.keeps(inner, p)
	}
	if name := d.jsonType(t); name == "" || !p.allows(name) {
		return fmt.Errorf("%s is promised to be %v", types.ExprString(t), p.Type)
	}
	switch t := d.underlying(t).(type) {
	case *ast.ArrayType:
		return d.keeps(t.Elt, p.Items)
	case *ast.MapType:
		return d.keepsMembers(nil, t.Value, p)
	case *ast.StructType:
		return d.keepsMembers(t.Fields.List, nil, p)
	}
	return nil
}

// keepsMembers is keeps for an object. Rest is the type of members without a field.
func (d declared) keepsMembers(fields []*ast.Field, rest ast.Expr, p *promise) error {
	var errs []error
	held, always := map[string]bool{}, map[string]bool{}
	for _, f := range fields {
		name, options, _ := strings.Cut(reflect.StructTag(strings.Trim(f.Tag.Value, "`")).Get("json"), ",")
		t := f.Type
		if options == "embed" {
			rest = t.(*ast.MapType).Value
			continue
		}
		if pointer, ok := t.(*ast.StarExpr); ok && options != "" {
			t = pointer.X // nil is left out
		}
		held[name], always[name] = true, options == ""
		if err := d.keeps(t, cmp.Or(p.Properties[name], p.Additional)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, name := range p.Required {
		if !always[name] {
			errs = append(errs, fmt.Errorf("%s is promised, and may be left out", name))
		}
	}
	for name, member := range p.Properties {
		if rest != nil && !held[name] {
			errs = append(errs, d.keeps(rest, member))
		}
	}
	if rest != nil {
		errs = append(errs, d.keeps(rest, p.Additional))
	}
	return errors.Join(errs...)
}

// keepsResult is keeps for a response's body, which a tool puts under "result"
// unless it is an object.
func (d declared) keepsResult(body ast.Expr, wrap bool, output *promise) error {
	wrapped := func(t ast.Expr) error {
		result := &ast.Field{Type: t, Tag: &ast.BasicLit{Value: `json:"result"`}}
		return d.keepsMembers([]*ast.Field{result}, nil, output)
	}
	value := body
	if pointer, ok := body.(*ast.StarExpr); ok {
		value = pointer.X
	}
	switch name := d.jsonType(value); {
	case wrap || name != "" && name != "object":
		return wrapped(body)
	case name == "":
		return errors.Join(wrapped(body), d.keepsMembers(nil, body, output))
	case value != body && len(output.Required) > 0:
		return errors.New("members are promised of a body that may be null")
	}
	return d.keeps(value, output)
}

var jsonReply = regexp.MustCompile(
	`(?m)^func \(r (\S+)\) Visit(\S+)Response\(.*\n.*Status: (2\d\d).*\.JSON\(w, (&r.Body)?`)

// checkPromises holds the Go type of each success to its tool's output schema.
func checkPromises(t *testing.T, api *API) (checked int) {
	d, replies := declared{}, map[string][][]string{}
	for _, f := range api.Package.Files {
		if f.Name != "models.gen.go" && f.Name != "server.gen.go" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Content, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.TypeSpec); ok && spec.Name.IsExported() {
				d[spec.Name.Name] = spec.Type
			}
		}
		for _, match := range jsonReply.FindAllStringSubmatch(string(f.Content), -1) {
			replies[match[2]] = append(replies[match[2]], match)
		}
	}
	outputs := map[string]surface.Schema{}
	for _, tool := range api.Surface.Tools {
		for _, r := range tool.Routes {
			outputs[r.Operation] = tool.Output
		}
	}
	for _, m := range api.Package.Methods {
		var output promise
		if outputs[m.Operation.ID] == nil {
			continue
		} else if err := json.Unmarshal(outputs[m.Operation.ID], &output); err != nil {
			t.Fatal(err)
		}
		delete(output.Properties, "_headers")
		for _, reply := range replies[m.Name] {
			i := slices.IndexFunc(m.Operation.Responses, func(r surface.Response) bool { return r.Status == reply[3] })
			response, body := m.Operation.Responses[i], d[reply[1]]
			if s, ok := body.(*ast.StructType); ok && s.Fields.NumFields() == 1 && s.Fields.List[0].Names == nil {
				body = d[types.ExprString(s.Fields.List[0].Type)] // a shared response
			}
			if reply[4] != "" {
				body = body.(*ast.StructType).Fields.List[0].Type
			}
			if response.Result != nil && response.Result.Build != nil {
				continue
			}
			checked++
			if err := d.keepsResult(body, response.Wrap, &output); err != nil {
				t.Errorf("%s breaks its output schema: %v", reply[1], err)
			}
		}
	}
	return checked
}

func randomSchema(r *rand.Rand, depth int) string {
	sub := func() string { return randomSchema(r, depth+1) }
	one := func(options ...string) func() string { return func() string { return options[r.IntN(len(options))] } }
	reference := func() string { return fmt.Sprintf(`$ref: "#/components/schemas/s%d"`, r.IntN(4)) }
	keywords := []func() string{
		reference,
		one("type: object", "type: array", "type: string", "type: number", `type: [integer, "null"]`, `type: ["null"]`),
		one("nullable: true", "readOnly: true", "writeOnly: true", "format: decimal"),
		one("required: [a]", "required: [a, c]", `required: ["x,y"]`),
		one("enum: [a, b]", "enum: [1, 2.5, null]", "enum: [a, true]", "const: null", "const: a"),
		one("discriminator: {propertyName: a}", "patternProperties: {x: {}}", "then: {required: [c]}"),
		func() string { return "properties: {a: " + sub() + ", b: " + sub() + "}" },
		func() string { return "allOf: [" + sub() + ", " + sub() + "]" },
		func() string { return "oneOf: [" + sub() + one("", ", "+sub())() + "]" },
		func() string { return "anyOf: [" + sub() + `, {type: "null"}]` },
		func() string { return "items: " + sub() },
		func() string { return "prefixItems: [" + sub() + "]" },
		func() string { return one("additional", "unevaluated")() + "Properties: " + sub() },
	}
	if depth > 0 && r.IntN(5) == 0 {
		return "{" + reference() + "}"
	}
	if depth > 1 {
		keywords = keywords[:6]
	}
	var chosen []string
	for _, i := range r.Perm(len(keywords))[:1+r.IntN(3)] {
		chosen = append(chosen, keywords[i]())
	}
	return "{" + strings.Join(chosen, ", ") + "}"
}

func TestRandomTypesKeepTheirPromises(t *testing.T) {
	rounds, checked := 30, 0
	if os.Getenv("LOCKSTEP_LONG_TESTS") != "" {
		rounds = 1000
	}
	file := filepath.Join(t.TempDir(), "openapi.yaml")
	for seed := range rounds {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		var paths, schemas string
		for i := range 4 {
			s := fmt.Sprintf(`{$ref: "#/components/schemas/s%d"}`, i)
			for j, body := range []string{s, "{required: [v], properties: {v: " + s + "}}"} {
				const path = "  /p%d%d: {get: {responses: {200: {content: {application/json: {schema: %s}}}}}}\n"
				paths += fmt.Sprintf(path, i, j, body)
			}
			paths += fmt.Sprintf("  /p%d: {patch: {requestBody: {content: {%s: {schema: %s}}}}}\n",
				i, "application/merge-patch+json", s)
			schemas += fmt.Sprintf("    s%d: %s\n", i, randomSchema(r, 0))
		}
		text := "openapi: 3.1.0\npaths:\n" + paths + "components:\n  schemas:\n" + schemas
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		api, err := Generate("random", file)
		if err == nil {
			checked += checkPromises(t, api)
		} else if !strings.Contains(err.Error(), "reference") { // one that leads only back to itself
			t.Error(err)
		}
		if t.Failed() {
			t.Fatalf("seed %d has the schemas\n%s", seed, schemas)
		}
	}
	if checked < rounds*4 {
		t.Errorf("only %d responses were checked", checked)
	}
}
