// Package surface describes an API as plain, serialisable data: its operations,
// tools, resources, schemas and policy declarations, with every name settled.
//
// The generator writes a Surface into gen/ as JSON and `lockstep serve` builds
// the same value at start. The runtime reads nothing else, so a generated
// server does not link the OpenAPI parser.
package surface

import "github.com/go-json-experiment/json/jsontext"

// RefPrefix starts every "$ref" in a validation schema. What follows it is a
// key of [Surface.Schemas].
const RefPrefix = "urn:schema:"

// A Schema is JSON Schema 2020-12 text. Empty means any value.
type Schema = jsontext.Value

// A Surface is everything the runtime knows about one API.
type Surface struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	Instructions string `json:"instructions,omitzero"`
	// CallRead has call_read_tool listed outside search mode too.
	CallRead bool `json:"callRead,omitzero"`
	// Contract is the value of the Lockstep-Http-Api header, or empty for none.
	Contract string `json:"contract,omitzero"`
	// HeaderPrefix is a further name for the Lockstep of the Lockstep-* headers.
	HeaderPrefix string  `json:"headerPrefix,omitzero"`
	Scope        *Scope  `json:"scope,omitzero"`
	Groups       []Group `json:"groups"`
	Policy       Policy  `json:"policy"`
	// Security holds the document's security schemes by name.
	Security map[string]SecurityScheme `json:"security,omitempty"`
	// Operations lists every route of the document, those of omitted groups too.
	Operations []*Operation  `json:"operations"`
	Reserved   []Reservation `json:"reserved,omitempty"`
	// Tools is sorted by name.
	Tools     []*Tool     `json:"tools"`
	Resources []*Resource `json:"resources,omitempty"`
	// Schemas holds the targets of references, keyed by names that match
	// [A-Za-z0-9_.-]+. Each is already in the form of the direction that uses
	// it: no request schema requires a readOnly property, and no response
	// schema a writeOnly one. Each declaration of a property has the default and
	// the marks (readOnly, writeOnly) of all its declarations together.
	Schemas map[string]Schema `json:"schemas,omitempty"`
}

// A Scope names the argument that picks one tenant of the API, such as a graph.
// It is published as is, so that a bridge can bind an agent to one value.
type Scope struct {
	Argument string `json:"argument"`
	// Tools names the tools that take Argument.
	Tools []string `json:"tools"`
	// Templates holds the resource URI templates that have Argument as a variable.
	Templates []string `json:"templates,omitempty"`
	// ListedBy is the tool that lists the values. Its result has them in the
	// member Key of each element of the array List.
	ListedBy string `json:"listedBy,omitzero"`
	List     string `json:"list,omitzero"`
	Key      string `json:"key,omitzero"`
	// ListingURIs holds the resources whose content is the result of ListedBy.
	ListingURIs []string `json:"listingUris,omitempty"`
}

// Keys in the _meta of a tools/list result.
const (
	// MetaScope holds the [Scope].
	MetaScope = "lockstep/scope"
	// MetaToolMode holds "search" when the list is the four search tools, and
	// "direct" when it has a scope, and call_read_tool beside the API's own.
	MetaToolMode = "lockstep/toolMode"
)

// The headers that belong to the runtime, whatever the API.
const (
	// HeaderContract carries [Surface.Contract], in requests and responses.
	HeaderContract = "Lockstep-Http-Api"
	// HeaderIfActor has the server refuse a credential of any other actor.
	HeaderIfActor = "Lockstep-If-Actor"
	// HeaderIfReadOnly, on a request to /mcp, has the server refuse a tool that
	// may write. A bridge sends it with each call that it takes to be a read.
	HeaderIfReadOnly = "Lockstep-If-Read-Only"
)

// A SecurityScheme says where the API's own credential goes in a request.
type SecurityScheme struct {
	// Type is "apiKey", "http", "oauth2", "openIdConnect" or "mutualTLS".
	Type string `json:"type"`
	// Scheme is the lower-case HTTP scheme of type "http".
	Scheme string `json:"scheme,omitzero"`
	// In and Name place a key of type "apiKey".
	In   Location `json:"in,omitzero"`
	Name string   `json:"name,omitzero"`
}

// A Resource is an MCP resource: the answer of a read-only tool, or fixed text.
type Resource struct {
	// URI may hold {variables}, each an argument of Tool; it is then a template.
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	MediaType   string `json:"mediaType"`
	Tool        string `json:"tool,omitzero"`
	// Pointer is a JSON pointer to the string, within the tool's result, that
	// is the content. When it is empty the content is the whole result.
	Pointer string `json:"pointer,omitzero"`
	// Text is the content of a resource that has no Tool.
	Text string `json:"text,omitzero"`
}
