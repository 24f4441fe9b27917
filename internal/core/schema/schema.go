// Package schema validates JSON values against a surface's schemas. It is the
// only package that imports the validator.
//
// jsonschema/v5 compiles each schema, which becomes a rule. The rules that apply
// to one value make a [Shape]: each holds as it is written, and which of a union's
// join them depends on the value. What allOf means beyond that, such as whose
// default counts, the generator has settled. A [Checker] walks a value and its
// shape together, decides the plain keywords on the way, and puts combinators,
// conditions and formats to jsonschema/v5, one value at a time.
package schema

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/lockstep/lockstep/internal/core/surface"
)

// A Set compiles schemas that may refer to shared definitions. It is safe for
// concurrent use, and compiles a definition when something first needs it.
type Set struct {
	definitions map[string]surface.Schema

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	rules    map[*jsonschema.Schema]*rule
	patterns map[string]*pattern
	compiled map[string]*Shape

	shapes sync.Map // *Shape, by the addresses of its rules
}

// NewSet returns a set with the given definitions.
func NewSet(definitions map[string]surface.Schema) *Set {
	return &Set{definitions: definitions, compiled: map[string]*Shape{}, patterns: map[string]*pattern{}}
}

// Compile returns the shape of the schema with the given text.
func (s *Set) Compile(text surface.Schema) (*Shape, error) {
	if len(text) == 0 {
		text = surface.Schema("true")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if compiled := s.compiled[string(text)]; compiled != nil {
		return compiled, nil
	}
	root, err := s.compile(text)
	if err != nil {
		s.compiler = nil // it keeps half-built definitions
		return nil, err
	}
	s.compiled[string(text)] = &root.shape
	return &root.shape, nil
}

func (s *Set) compile(text surface.Schema) (*rule, error) {
	if s.compiler == nil {
		s.compiler, s.rules = s.newCompiler(), map[*jsonschema.Schema]*rule{}
	}
	url := "urn:inline:" + strconv.Itoa(len(s.compiled))
	if err := s.compiler.AddResource(url, bytes.NewReader(hidePatterns(text))); err != nil {
		return nil, err
	}
	source, err := s.compiler.Compile(url)
	if err != nil {
		return nil, err
	}
	b := builder{set: s}
	root := b.rule(source)
	for _, r := range b.built {
		b.finish(r)
	}
	return root, b.err
}

func (s *Set) newCompiler() *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.Draft = jsonschema.Draft2020
	c.ExtractAnnotations = true
	// The default loader reads file: URLs.
	c.LoadURL = func(url string) (io.ReadCloser, error) {
		name, ours := strings.CutPrefix(url, surface.RefPrefix)
		text, ok := s.definitions[name]
		if !ours || !ok {
			return nil, fmt.Errorf("no definition %q", url)
		}
		return io.NopCloser(bytes.NewReader(hidePatterns(text))), nil
	}
	c.RegisterExtension(extensionName, nil, annotations{})
	return c
}

const extensionName = "lockstep"

// annotations are the keywords that the generator adds to JSON Schema.
type annotations struct {
	// reveal is the action that a caller must hold to see the value.
	reveal string
	// ownType is true when a Go type of the user's holds the value.
	ownType bool
}

// Compile implements jsonschema.ExtCompiler.
func (annotations) Compile(_ jsonschema.CompilerContext, keywords map[string]any) (jsonschema.ExtSchema, error) {
	reveal, _ := keywords["x-reveal"].(string)
	if a := (annotations{reveal, keywords["x-go-type"] != nil}); a != (annotations{}) {
		return a, nil
	}
	return nil, nil
}

// Validate implements jsonschema.ExtSchema.
func (annotations) Validate(jsonschema.ValidationContext, any) error { return nil }

// Validate returns what is wrong with v, or nothing.
func (s *Shape) Validate(v any) []Problem {
	c := Checker{budget: budget{root: v}}
	if c.fits(s, v) && c.exhausted == nil {
		return nil
	}
	c.pass = pass{limit: maxProblems, report: true}
	c.visit(s, v)
	return c.outcome()
}
