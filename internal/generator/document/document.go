// Package document reads an OpenAPI or Swagger document, with its other files
// and overlays, into one self-contained OpenAPI 3 document.
//
// Operations, parameters and security schemes are read and checked by
// kin-openapi. Schemas stay [Node] trees, because its model of them rounds large
// integers, forgets order and position, and takes seconds to build for a large
// document. [Document.Findings] has it check the whole.
package document

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/lockstep/lockstep/internal/generator/diag"
)

// Options changes how a document is read.
type Options struct {
	// Overlays names OpenAPI Overlay files, which are applied in order.
	Overlays []string
	// RefRoot is a directory besides the document's that references may reach.
	RefRoot string
	// RefMap gives the local file or directory that stands for a URL, and for the
	// URLs below it.
	RefMap map[string]string
	// SkipBroken leaves out the operations that depend on a broken reference,
	// where otherwise the document is refused.
	SkipBroken bool
}

// A Document is an API's description as OpenAPI 3. Every reference in it names
// a member of "components" directly, and every keyword has its proper type.
type Document struct {
	// Path is the main file, as it was given to Load.
	Path string
	Root *Node
	// Operations is in the order of the document.
	Operations      []*Operation
	Lost            []LostRoute
	SecuritySchemes map[string]*openapi3.SecurityScheme
	Warnings        diag.List
	// Sources holds the paths of the other files that have been read: those that
	// the main one refers to, and those that Files returned.
	Sources []string
	// SchemaPolicies holds the x-policy of each schema that has one, and
	// HasWriteOnly is true if any schema is marked so.
	SchemaPolicies []*Node
	HasWriteOnly   bool

	opts Options
}

type loader struct {
	// doc is the document under way.
	doc  *Document
	opts Options
	// dir is the main file's directory. References may reach otherRoots too.
	dir        string
	otherRoots []string
	main       *source
	root       *Node
	left       budget
	problems   diag.List
	files      map[string]*source // by real path
	// unreadable holds the files that were reported, and whether as vital.
	unreadable map[string]bool
	resolved   map[resolution]*Node
	indexes    map[*Node]map[string]*Node
	// parameters holds those that have been read, or nil for an unusable one.
	parameters map[*Node]*Parameter
	// homes gives the role that each component has by its place, and casts the
	// copies that play another.
	homes map[*Node]role
	casts map[placed]*Node
	// references holds those found so far; the first followed are checked.
	references []reference
	followed   int
	// vital is true while checking what an operation depends on. Examples,
	// links and callbacks met then are postponed.
	vital     bool
	postponed []func()
	// holder is the object whose members are being checked.
	holder    *Node
	anyBroken bool
	// jsonPatch is the schema of a JSON Patch, once one is wanted.
	jsonPatch *Node
	// written holds the routes that the document had before it lost any.
	written []writtenRoute
	// hints and detours count work that has a limit.
	hints, detours int
}

// Load reads the document at path. Its error is a [diag.List]. If the document
// could be read despite its errors it is returned too, so that a caller can look
// for more of them in the same run.
func Load(path string, opts Options) (*Document, error) {
	l := newLoader(path, opts)
	if !l.readMain(path) {
		return nil, l.problems.Err()
	}
	if l.root.Get("openapi") == nil {
		l.root = l.newConverter().document()
	}
	l.link(l.root)
	if l.left.isSpent() {
		return nil, l.problems.Err()
	}
	if l.anyBroken {
		l.dropBroken()
	}
	l.bundle(l.root)
	doc := l.doc
	doc.Root, doc.Operations, doc.SecuritySchemes = l.root, l.operations(), l.securitySchemes()
	if l.anyBroken && len(doc.Operations) == 0 {
		opts.SkipBroken = false // nothing is left to serve, so these are errors
		return Load(path, opts)
	}
	doc.Lost, doc.Warnings = l.lostRoutes(doc.Operations), l.problems.Warnings()
	for _, other := range l.files {
		if other != nil && other != l.main {
			doc.Sources = append(doc.Sources, other.name)
		}
	}
	return doc, l.problems.Err()
}

func newLoader(path string, opts Options) *loader {
	l := &loader{
		doc:  &Document{Path: path, opts: opts},
		opts: opts, dir: filepath.Dir(path), left: budget{maxBytes, maxValues}, vital: true,
		files: map[string]*source{}, unreadable: map[string]bool{}, resolved: map[resolution]*Node{},
		indexes: map[*Node]map[string]*Node{}, casts: map[placed]*Node{}, parameters: map[*Node]*Parameter{},
		otherRoots: slices.Sorted(maps.Values(opts.RefMap)),
	}
	if opts.RefRoot != "" {
		l.otherRoots = append(l.otherRoots, opts.RefRoot)
	}
	return l
}

// readMain reads the main file and applies the overlays, and reports whether
// there is a document to go on with.
func (l *loader) readMain(path string) bool {
	src := l.parseGiven(path)
	if src == nil || !l.checkVersion(src.root) {
		return false
	}
	if resolved, err := realPath(path); err == nil {
		l.files[resolved] = src
	}
	l.main, l.root = src, src.root
	l.gatherPaths()
	for _, name := range l.opts.Overlays {
		l.noteRoutes(false)
		l.overlay(src, name)
	}
	return true
}

var supportedVersion = regexp.MustCompile(`^3(\.[012](\..*)?)?$`)

func (l *loader) checkVersion(root *Node) bool {
	const fix = "lockstep reads OpenAPI 3.0, 3.1 and 3.2, and Swagger 2.0"
	switch openapi, swagger := root.Get("openapi"), root.Get("swagger"); {
	case supportedVersion.MatchString(openapi.Text()):
		openapi.kind = String
		openapi.text += strings.Repeat(".0", max(0, 2-strings.Count(openapi.text, ".")))
		return true
	case openapi != nil:
		l.problems.Errorf(openapi.Pos(), fix, "openapi version %s is not supported", openapi.JSON())
	case swagger.Text() == "2.0" || swagger.Text() == "2":
		return true
	case swagger != nil:
		l.problems.Errorf(swagger.Pos(), fix, "swagger version %s is not supported", swagger.JSON())
	default:
		l.problems.Errorf(root.Pos(), fix, `the file is not an OpenAPI document: it has no "openapi" or "swagger" key`)
	}
	return false
}

// pathItems returns the members of paths but for extensions.
func (l *loader) pathItems() []Member {
	isExtension := func(m Member) bool { return strings.HasPrefix(m.Key, "x-") }
	return slices.DeleteFunc(slices.Clone(l.root.Get("paths").Members()), isExtension)
}

// gatherPaths brings in the path items and operations that are kept elsewhere,
// so that overlays and the conversion of Swagger see them in place.
func (l *loader) gatherPaths() {
	l.inline(l.root.Get("paths"))
	for _, item := range l.pathItems() {
		l.inlineCopy(item.Value)
		for i, m := range item.Value.members {
			method := strings.ToLower(m.Key)
			if grammar[asPathItem][method] != one(asOperation) {
				continue
			}
			l.inlineCopy(m.Value)
			if item.Value.Get(method) == nil {
				l.problems.Warnf(m.Value.KeyPos(), "write it in lower case", "%q is read as %q", m.Key, method)
				item.Value.members[i].Key = method
			}
		}
	}
}

// inlineCopy inlines what two paths may share, and each may then change.
func (l *loader) inlineCopy(n *Node) {
	if n.Get("$ref") != nil && l.inline(n) {
		*n = *n.clone()
	}
}
