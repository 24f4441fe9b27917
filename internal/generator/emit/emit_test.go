package emit_test

import (
	"bytes"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/emit"
)

var update = flag.Bool("update", false, "rewrite the expected files in testdata")

// Package corpus compiles and runs what is generated from these.
const kinds = "../../testing/corpus/testdata/"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lockstep": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	setup := func(e *testscript.Env) error {
		e.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, UpdateScripts: *update, Setup: setup,
	})
}

func generate(t testing.TB, file string) []emit.File {
	compiled, err := compile.File(file, document.Options{}, compile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	generated, err := emit.Generate(compiled, emit.Options{Package: "gen"})
	if err != nil {
		t.Fatal(err)
	}
	return generated.Files
}

func TestDeterministic(t *testing.T) {
	for _, name := range []string{"names", "composition", "values", "routes"} {
		if file := kinds + name + ".yaml"; !reflect.DeepEqual(generate(t, file), generate(t, file)) {
			t.Errorf("two runs on %s differ", file)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for _, f := range generate(t, kinds+"text.yaml") {
		if !strings.HasSuffix(f.Name, ".go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Content, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if name, ok := n.(*ast.Ident); ok && (name.Name == "init" || name.Name == "panic" || name.Name == "other") {
				t.Errorf("%s has the identifier %s", f.Name, name.Name)
			}
			return true
		})
		for _, group := range file.Comments {
			for _, c := range group.List {
				own := f.Name == "service.gen.go" && strings.HasSuffix(c.Text, ".gen.json")
				constraint := strings.HasPrefix(strings.TrimLeft(c.Text, "/ \t"), "+build")
				if !own && (strings.HasPrefix(c.Text, "//go:") || constraint) {
					t.Errorf("%s has the directive %s", f.Name, c.Text)
				}
			}
		}
	}
}

// BenchmarkGenerate shows that cost grows in step with the number of operations.
func BenchmarkGenerate(b *testing.B) {
	const path = `
  /t%d/{id}:
    put:
      parameters: [{name: sort, in: query, schema: {enum: [a, b]}}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/T%[1]d"}}}}
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/T%[1]d"}}}}}`
	const schema = `
    T%d: {properties: {state: {enum: [on, off]}, owner: {properties: {name: {type: string}}}}}`
	for _, operations := range []int{100, 1000, 10000} {
		var paths, schemas bytes.Buffer
		for i := range operations {
			fmt.Fprintf(&paths, path, i)
			fmt.Fprintf(&schemas, schema, i)
		}
		file := filepath.Join(b.TempDir(), "openapi.yaml")
		text := fmt.Appendf(nil, "openapi: 3.0.3\npaths:%s\ncomponents:\n  schemas:%s", &paths, &schemas)
		if err := os.WriteFile(file, text, 0o600); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(operations), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				generate(b, file)
			}
		})
	}
}
