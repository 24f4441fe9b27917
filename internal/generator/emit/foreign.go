package emit

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// This file has the types that are declared elsewhere: those that x-go-type names,
// and those that import-mapping puts in another package.

// samePackage, in import-mapping, says that another file declares the types.
const samePackage = "-"

// mappedFiles returns the Go package of each file whose schemas have one.
func (g *generator) mappedFiles() map[string]string {
	packages := map[string]string{}
	files := append([]string{g.doc.Path}, g.doc.Sources...)
	for reference, pkg := range g.config.codegen.ImportMapping {
		// It is spelt as a $ref is, relative to any file that has one.
		i := slices.IndexFunc(g.doc.Sources, func(source string) bool {
			return slices.ContainsFunc(files, func(from string) bool {
				return filepath.Join(filepath.Dir(from), reference) == filepath.Clean(source)
			})
		})
		if i >= 0 {
			packages[g.doc.Sources[i]] = pkg
		} else {
			g.warnings.Warnf(diag.Position{Filename: g.doc.Path}, "spell the key as the $ref spells its file",
				"import-mapping of %q is ignored: no reference leads there", reference)
		}
	}
	// A server whose models are in another package imports that one under ".".
	if pkg := g.imports["."]; pkg != "" && g.config.moved && !g.config.codegen.Generate.Models {
		packages[g.doc.Path] = pkg
	}
	return packages
}

// mappedType returns the Go type that a component has in its file's package, or "".
func (g *generator) mappedType(n *document.Node, packages map[string]string) string {
	pkg := packages[n.Pos().Filename]
	if pkg == "" || n.SchemaKey() == "" {
		return ""
	}
	name := componentName(n, n.SchemaKey())
	if pkg == samePackage {
		return name
	}
	return g.imports.add(pkg, path.Base(pkg)) + "." + name
}

// add returns the name under which a package is imported: wanted, if that is free.
func (im imports) add(importPath, wanted string) string {
	if !token.IsIdentifier(wanted) || token.IsExported(wanted) || types.Universe.Lookup(wanted) != nil ||
		slices.Contains(localNames, wanted) {
		wanted = "external"
	}
	name := wanted
	for i := 2; im[name] != "" && im[name] != importPath; i++ {
		name = wanted + strconv.Itoa(i)
	}
	im[name] = importPath
	return name
}

// knownPackages may be named by x-go-type in any module that uses lockstep.
var knownPackages = []string{
	"database/sql", "encoding/json", "math/big", "net", "net/netip", "net/url", "time",
	"github.com/go-json-experiment/json/jsontext", "github.com/google/uuid",
}

// ModulesOf returns the module that holds dir and those that it requires, if any.
func ModulesOf(dir string) (modules []string) {
	dir, _ = filepath.Abs(dir) // without a working directory there is no module
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err != nil {
			continue
		}
		if file, err := modfile.ParseLax("go.mod", text, nil); err == nil {
			for _, required := range file.Require {
				modules = append(modules, required.Mod.Path)
			}
		}
		return append(modules, modfile.ModulePath(text))
	}
	return nil
}

// mayImport keeps a stranger's document from bringing new code into a program.
func (g *generator) mayImport(pkg string) bool {
	holds := func(module string) bool { return strings.HasPrefix(pkg+"/", module+"/") }
	return module.CheckImportPath(pkg) == nil && (g.config.moved || slices.ContainsFunc(g.modules, holds) ||
		slices.Contains(knownPackages, pkg) || slices.Contains(slices.Collect(maps.Values(g.imports)), pkg))
}

// customType returns the x-go-type of a schema, if it has one that will compile.
func (g *generator) customType(s *model.Schema) string {
	if !s.Has(extGoType) {
		return ""
	}
	shaping := s.Shaping()
	// What another schema adds to it would have no place in that type.
	if len(shaping) == 0 || shaping[0].Get(extGoType) == nil || len(g.model.Of(shaping[0]).Shaping()) < len(shaping) {
		return ""
	}
	n := shaping[0]
	if _, checked := g.customTypes[n]; !checked {
		g.customTypes[n] = g.checkCustomType(n)
	}
	return g.customTypes[n]
}

func (g *generator) checkCustomType(schema *document.Node) string {
	written := schema.Get(extGoType)
	expr, err := parser.ParseExpr(written.Text())
	if err == nil && g.resolveType(expr, schema.Get("x-go-type-import")) {
		return types.ExprString(expr)
	}
	g.warnings.Warnf(written.Pos(), "write a predeclared type, or package.Type from a module that go.mod requires",
		"x-go-type %s is ignored", written.JSON())
	return ""
}

// resolveType reports whether expr is a plain type from packages that may be
// imported. It gives the package that from describes the name that it has here.
func (g *generator) resolveType(expr ast.Expr, from *document.Node) bool {
	resolve := func(parts ...ast.Expr) bool {
		return !slices.ContainsFunc(parts, func(part ast.Expr) bool { return !g.resolveType(part, from) })
	}
	switch e := expr.(type) {
	case *ast.Ident:
		_, predeclared := types.Universe.Lookup(e.Name).(*types.TypeName)
		return predeclared && e.Name != "comparable" && e.Name != "error" || !predeclared && g.config.moved
	case *ast.SelectorExpr:
		pkg, ok := e.X.(*ast.Ident)
		return ok && e.Sel.IsExported() && g.resolvePackage(pkg, from)
	case *ast.StarExpr:
		return resolve(e.X)
	case *ast.ArrayType:
		return e.Len == nil && resolve(e.Elt)
	case *ast.MapType:
		return resolve(e.Key, e.Value)
	case *ast.IndexExpr:
		return resolve(e.X, e.Index)
	case *ast.InterfaceType:
		return len(e.Methods.List) == 0
	}
	return false
}

func (g *generator) resolvePackage(name *ast.Ident, from *document.Node) bool {
	pkg := from.Get("path").Text()
	// Without a name, the import is of a package that its path names, or that has no other.
	meant := name.Name == cmp.Or(from.Get("name").Text(), path.Base(pkg)) ||
		from.Get("name") == nil && g.imports[name.Name] == ""
	switch {
	case pkg == "" || !meant:
		return g.imports[name.Name] != ""
	case g.mayImport(pkg):
		name.Name = g.imports.add(pkg, name.Name)
		return true
	}
	return false
}
