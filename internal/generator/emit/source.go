package emit

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"go/scanner"
	"go/token"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/oapi-codegen/nullable"
	"github.com/oapi-codegen/runtime/types"
)

// Runtime is the import path of the package that generated code calls.
const Runtime = "github.com/lockstep/lockstep/api"

// imports maps the package names that generated code may use to their paths.
type imports map[string]string

func defaultImports() imports {
	// Naming these by their types keeps their modules in go.mod, which a new
	// module takes over.
	im := imports{
		"openapi_types": reflect.TypeFor[types.Date]().PkgPath(),
		"nullable":      reflect.TypeFor[nullable.Nullable[int]]().PkgPath(),
	}
	for _, p := range []string{
		"cmp", "context", "encoding/json", "encoding/xml", "fmt", "io", "mime/multipart", "net/http", "slices", "time",
		Runtime,
	} {
		im[path.Base(p)] = p
	}
	return im
}

// goFiles names the templates. Each makes NAME.gen.go.
var goFiles = []string{"models", "server", "service", "client"}

var (
	//go:embed templates/*.tmpl
	templateFiles embed.FS
	//go:embed templates/typedef.txt
	typedefTemplate string
)

// modelTemplates replaces those of oapi-codegen. An empty one would not, and a
// single line is taken for a path.
var modelTemplates = map[string]string{
	"typedef.tmpl": typedefTemplate, "imports.tmpl": "{{print}}\n", "constants.tmpl": "{{print}}\n",
	"additional-properties.tmpl": "{{print}}\n", "union.tmpl": "{{print}}\n",
}

// goFile returns a formatted file that imports what it uses. goimports would do
// this too, but reads the module cache and takes seconds.
func (src *source) goFile(name, header string) (f File, err error) {
	t := template.New(name + ".tmpl").Funcs(template.FuncMap{"quote": strconv.Quote, "line": line})
	var text bytes.Buffer
	if err := template.Must(t.ParseFS(templateFiles, "templates/"+t.Name())).Execute(&text, src); err != nil {
		return f, err
	}
	f.Name = name + ".gen.go"
	f.Content, err = format.Source(slices.Concat([]byte(header+src.imports.declaration(text.Bytes())), text.Bytes()))
	if err != nil {
		return f, fmt.Errorf("the generated %s is not valid Go: %w", f.Name, err)
	}
	return f, nil
}

// declaration returns the import of the packages that some declarations use.
func (im imports) declaration(declarations []byte) string {
	var standard, others []string
	for name, importPath := range im.usedBy(declarations) { // formatting sorts them
		spec := fmt.Sprintf("%q\n", importPath)
		if name != path.Base(importPath) {
			spec = name + " " + spec
		}
		if first, _, _ := strings.Cut(importPath, "/"); !strings.Contains(first, ".") {
			standard = append(standard, spec)
		} else {
			others = append(others, spec)
		}
	}
	if bytes.Contains(declarations, []byte("\t//go:embed ")) {
		standard = append(standard, "_ \"embed\"\n")
	}
	if len(standard)+len(others) == 0 {
		return ""
	}
	return "\nimport (\n" + strings.Join(standard, "") + "\n" + strings.Join(others, "") + ")\n"
}

func (im imports) usedBy(source []byte) imports {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	used, previous := imports{}, ""
	for {
		_, tok, text := s.Scan()
		if tok == token.EOF {
			return used
		}
		if p, ok := im[previous]; ok && tok == token.PERIOD {
			used[previous] = p
		}
		previous = text
	}
}
