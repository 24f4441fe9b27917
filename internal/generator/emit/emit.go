// Package emit writes the Go package, the tool list and the reference of a
// compiled document.
//
// oapi-codegen makes the models, but never sees the user's document. It is given
// a private one in which every schema is flat and named, every identifier is
// settled and all text is harmless. Routing, binding and encoding are left to the
// runtime.
package emit

import (
	"cmp"
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oapi-codegen/oapi-codegen/v2/pkg/codegen"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// Options says what to generate.
type Options struct {
	// Package is the Go package's name.
	Package string
	// DocumentName is how notices name the document, if not by its file's name.
	DocumentName string
	// Groups is the value of --groups. If there is one, other groups get no Go
	// code and no tools, and cannot be switched on later.
	Groups []string
	Config Config
	// Modules names those that the document may import packages from.
	Modules []string
	// SurfaceOnly leaves out the models, the interface and the client.
	SurfaceOnly bool
	// Progress, if set, is told each stage as it starts.
	Progress func(stage string)
}

// A Package is the outcome of generation.
type Package struct {
	Files []File
	// Methods lists those of StrictServerInterface.
	Methods  []Method
	Warnings diag.List
}

// A Method is the Go side of one operation.
type Method struct {
	Name      string
	Operation *surface.Operation
}

// Route returns the method and path, as text for one line of a comment.
func (m Method) Route() string { return line(m.Operation.Method + " " + m.Operation.Path) }

type generator struct {
	doc      *document.Document
	model    *model.Model
	config   Config
	options  codegen.Configuration
	modules  []string
	imports  imports
	warnings diag.List
	// failure is the first error of oapi-codegen's while types were being named.
	failure error

	// names is the package's namespace, operations the interface's, methods the client's.
	names, operations, methods namespace

	components map[*document.Node]*component
	// shared names the parameters, bodies, responses and headers that are components.
	shared      map[*document.Node]string
	sharedTypes map[sharedType]string
	hoisted     map[string]*namedType // by model.Schema.Key
	types       map[string]*namedType // by name
	customTypes map[*document.Node]string
	// inXML holds the keys of the types that travel as XML.
	inXML map[string]bool
	// enums wait to name their constants until every type has its name.
	enums []func()

	// spec is the private document.
	spec *openapi3.T
}

// codegenState guards oapi-codegen, which keeps its configuration in globals.
var codegenState sync.Mutex

// A source is what the templates of the Go files see.
type source struct {
	// Models is oapi-codegen's output, and Client the name of the client's type.
	Models, Client string
	Operations     []*operation
	SurfaceOnly    bool

	imports  imports
	warnings diag.List
}

// Generate makes the files of a document's package. It writes nothing, and leaves
// in the surface only what the package offers.
func Generate(compiled *compile.Result, opts Options) (*Package, error) {
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	doc, s := compiled.Document, compiled.Surface
	err := keepGroups(s, opts.Groups)
	if err != nil {
		return nil, err
	}
	opts.Progress("generating Go")
	src := &source{SurfaceOnly: true, imports: opts.Config.imports()}
	names, contents := []string{"service"}, "routes and tools"
	if opts.SurfaceOnly {
		for _, t := range s.Tools {
			t.Output = nil // a promise that only generated types can keep
		}
	} else {
		names, contents = goFiles, "models, server interface, tools and client"
		if src, err = newGenerator(compiled, opts).run(compiled.Operations, s.Groups); err != nil {
			return nil, err
		}
	}

	opts.Progress("formatting")
	notice := fmt.Sprintf("%s from %s. DO NOT EDIT.", marker, line(cmp.Or(opts.DocumentName, filepath.Base(doc.Path))))
	p := &Package{Files: make([]File, len(names)), Warnings: src.warnings}
	var work errgroup.Group
	for i, name := range names {
		header := "// " + notice + "\n\n"
		if name == "service" {
			header += fmt.Sprintf("// Package %s holds the %s of %s.\n", opts.Package, contents, line(s.Name))
		}
		work.Go(func() (err error) {
			p.Files[i], err = src.goFile(name, header+"package "+opts.Package+"\n")
			return err
		})
	}
	data, err := dataFiles(doc, s, notice)
	if err := cmp.Or(work.Wait(), err); err != nil {
		return nil, err
	}
	p.Files = append(p.Files, data...)
	for _, op := range src.Operations {
		p.Methods = append(p.Methods, op.Method)
	}
	return p, nil
}

func newGenerator(compiled *compile.Result, opts Options) *generator {
	return &generator{
		doc: compiled.Document, model: compiled.Model, modules: opts.Modules,
		config: opts.Config, options: opts.Config.options(opts.Package), imports: opts.Config.imports(),
		components: map[*document.Node]*component{}, customTypes: map[*document.Node]string{},
		shared: map[*document.Node]string{}, sharedTypes: map[sharedType]string{},
		inXML: map[string]bool{}, hoisted: map[string]*namedType{}, types: map[string]*namedType{},
		spec: &openapi3.T{OpenAPI: "3.0.3", Components: &openapi3.Components{Schemas: openapi3.Schemas{}}},
	}
}

// configure sets up oapi-codegen's globals, and reserves the names that every package has.
func (g *generator) configure() error {
	output := g.options.OutputOptions
	for _, name := range []string{output.ClientTypeName, "X" + output.ResponseTypeSuffix} {
		if !isExported(name) || slices.Contains(packageNames, name) {
			return fmt.Errorf("client-type-name or response-type-suffix makes the unusable name %q", name)
		}
	}
	g.names = newNamespace(append([]string{output.ClientTypeName}, packageNames...)...)
	g.operations = newNamespace()
	g.methods = newNamespace("ClientInterface", "Server", "Client", "RequestEditors")
	functions := codegen.TemplateFunctions
	functions["quote"], functions["fields"] = strconv.Quote, codegen.GenFieldsFromProperties
	functions["model"] = func(def codegen.TypeDefinition) *namedType { return g.types[def.TypeName] }
	// Only Generate configures oapi-codegen's naming, which is needed first.
	if _, err := codegen.Generate(g.spec, g.options); err != nil {
		return fmt.Errorf("configuration: %w", err)
	}
	return nil
}

// run settles every type and name, in the order in which they get their pick.
func (g *generator) run(all []*compile.Operation, groups []surface.Group) (*source, error) {
	codegenState.Lock()
	defer codegenState.Unlock()
	if err := g.configure(); err != nil {
		return nil, err
	}
	omitted := slices.DeleteFunc(slices.Clone(groups), func(group surface.Group) bool { return !group.Omitted })
	src := &source{Client: g.options.OutputOptions.ClientTypeName, imports: g.imports}
	for _, op := range all {
		if !slices.Contains(omitted, surface.Group{Name: op.Group, Omitted: true}) {
			src.Operations = append(src.Operations, g.newOperation(op))
		}
	}
	g.findXML(src.Operations)
	g.nameComponents()
	for _, op := range src.Operations {
		g.typeParams(op)
		g.typeBodies(op)
		g.typeResponses(op)
	}
	if len(omitted) == 0 {
		g.declareComponents()
	}
	if len(g.types) > maxTypes {
		g.warnings.Errorf(g.doc.Root.Pos(), "flatten the schemas that combine allOf with oneOf or anyOf",
			"the schemas need more than the limit of %d Go types", maxTypes)
	}
	// Schemas that no operation uses have only now been merged.
	err := slices.Concat(g.warnings, g.model.Problems).Err()
	if err != nil {
		return nil, err
	}
	for _, define := range g.enums {
		define()
	}
	g.keepShortNames()
	g.breakCycles()
	for _, op := range src.Operations {
		g.nameRequest(op)
		g.nameResponses(op)
		g.nameCalls(op)
	}
	src.warnings = g.warnings.Warnings()
	src.Models, err = codegen.Generate(g.spec, g.options)
	// The globals would keep the private document alive.
	g.spec.Components, g.types, g.hoisted, g.components, g.enums = nil, nil, nil, nil, nil
	return src, cmp.Or(g.failure, err)
}

// ValidPackage reports whether name can be the generated package's.
func ValidPackage(name string) bool { return token.IsIdentifier(name) && name != "_" }
