// Package compile turns a document into the surface that the runtime serves:
// it settles names, arguments, schemas and policy once, for routes and tools.
package compile

import (
	"cmp"
	"errors"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// Options says how the surface will be served.
type Options struct {
	// Forwarding is true when an upstream answers, not generated handlers.
	Forwarding bool
	// OutputSchemas publishes loose output schemas when forwarding.
	OutputSchemas bool
	// FixedHeaders names the headers that the server sets itself. Parameters of
	// those names are removed.
	FixedHeaders []string
	// Upstream is the URL that stands for the document's servers, if it is known.
	Upstream string
	// Servers gives the URL that stands for a server on another host, or for the
	// start of one.
	Servers map[string]string
	// MaxToolName, unless it is zero, is the length that names are shortened to.
	// It is at least [MinToolName].
	MaxToolName int
	// ToolPrefix is what the server will put before each name, for descriptions to name tools by.
	ToolPrefix string
	// MapsNumber, if set, reports whether numbers of a format have a Go type of
	// the user's choice, so that what a float64 would lose does not matter.
	MapsNumber func(format string) bool
	// SkipFiles leaves each resource that comes from files as an empty template,
	// for a surface that is only compared: an old version seldom has its files.
	SkipFiles bool
}

// A Result is a surface and where it came from.
type Result struct {
	Surface *surface.Surface
	// Operations is parallel to Surface.Operations.
	Operations []*Operation
	Document   *document.Document
	// Warnings includes the document's own.
	Warnings diag.List
	// Model holds the schemas that the surface was made from.
	Model *model.Model

	compiler *compiler
	tools    map[string]*tool
}

type node = document.Node

type compiler struct {
	doc        *document.Document
	opts       Options
	surface    *surface.Surface
	problems   diag.List
	model      *model.Model
	validation *model.Validation
	publisher  publisher
	// toolChoice is what another product's x-mcp says of the whole document.
	toolChoice choice
	// renames is the document's x-mcp.arguments, and renamed its keys in use.
	renames *node
	renamed map[string]bool
	// outputs caches output schemas, which large documents repeat.
	outputs map[string]surface.Schema
}

// File loads and compiles a document. Its error is a [diag.List] with the
// problems of both steps. When forwarding, a broken reference costs only the
// operations that depend on it.
func File(path string, load document.Options, opts Options) (*Result, error) {
	if info, err := os.Stat(path); err == nil && opts.Forwarding {
		// Nearly all that is made here stays in use until the end, so collecting on the
		// way would only delay a server's start. This counts as heap, which puts
		// collections off, and takes no memory as it is never written. It is about
		// what the document's tree and model take.
		const largest = 64 << 20
		defer runtime.KeepAlive(make([]byte, min(8*info.Size(), largest)))
	}
	load.SkipBroken = opts.Forwarding
	doc, loadErr := document.Load(path, load)
	if doc == nil {
		return nil, loadErr
	}
	result, err := Surface(doc, opts)
	loading, _ := errors.AsType[diag.List](loadErr)
	compiling, _ := errors.AsType[diag.List](err)
	if err := slices.Concat(loading, compiling).Err(); err != nil {
		return nil, err
	}
	if opts.Forwarding {
		detach(reflect.ValueOf(result.Surface))
	}
	return result, nil
}

// detach replaces each string within v by a copy. A document's strings are slices
// of its files, which one of them would keep in a server's memory.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(strings.Clone(v.String()))
	case reflect.Pointer:
		detach(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			detach(v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			own := reflect.New(value.Type()).Elem()
			own.Set(value)
			detach(own)
			v.SetMapIndex(reflect.ValueOf(strings.Clone(key.String())), own)
		}
	}
}

// Surface compiles a document. Its error is a [diag.List].
func Surface(doc *document.Document, opts Options) (*Result, error) {
	info := doc.Root.Get("info")
	c := &compiler{doc: doc, opts: opts, renamed: map[string]bool{}, outputs: map[string]surface.Schema{}}
	c.surface = &surface.Surface{
		Name:       cmp.Or(info.Get("title").Text(), "API"),
		Version:    cmp.Or(info.Get("version").Text(), "0"),
		Operations: []*surface.Operation{},
		Tools:      []*surface.Tool{},
	}
	c.model = model.New(doc)
	c.validation, c.publisher.model = c.model.NewValidation(), c.model
	c.validation.MapsNumber = opts.MapsNumber

	mcp := c.documentMCP()
	c.surface.Instructions = c.instructions(mcp)
	c.surface.CallRead = c.flag(mcp, "callReadTool", false) || opts.Forwarding
	c.renames = c.names(mcp.Get("arguments"), "arguments")
	c.misspelt(doc.Root)
	c.contract()
	c.headerPrefix()
	c.securitySchemes()
	c.vocabulary()

	ops := c.operations()
	c.reveals(ops)
	c.reserve(ops)
	c.checkListings()
	c.groups(mcp.Get("groups"))
	tools := c.tools(ops)
	c.resources(mcp.Get("resources"), tools)
	c.scope(mcp.Get("scope"), tools)
	c.surface.Schemas = c.validation.Definitions()
	c.problems = append(c.problems, c.model.Problems...)

	if err := c.problems.Err(); err != nil {
		return nil, err
	}
	warnings := slices.Concat(doc.Warnings, c.problems).Warnings()
	return &Result{
		Surface: c.surface, Operations: ops, Document: doc, Warnings: warnings, Model: c.model,
		compiler: c, tools: tools,
	}, nil
}
