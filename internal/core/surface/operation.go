package surface

import "github.com/go-json-experiment/json/jsontext"

// An Operation is one route.
type Operation struct {
	// ID is unique: the document's operationId, or a name made for it.
	ID string `json:"id"`
	// Method is upper case.
	Method string `json:"method"`
	// Path is the template, without query or fragment. Each {name} in it has
	// one path parameter.
	Path string `json:"path"`
	// Spanning names the path parameters whose values may hold several segments.
	Spanning []string `json:"spanning,omitempty"`
	// Server, when forwarding, replaces the upstream's URL, or if it is a path
	// that URL's path. Unmapped is true when the operation's host is out of reach.
	Server   string `json:"server,omitzero"`
	Unmapped bool   `json:"unmapped,omitzero"`
	Group    string `json:"group"`
	// ReadOnly is true when the operation never changes anything.
	ReadOnly bool `json:"readOnly,omitzero"`
	// Params leaves out credentials and the headers that a caller may not set.
	Params    []Param    `json:"params,omitempty"`
	Body      *Body      `json:"body,omitzero"`
	Responses []Response `json:"responses,omitempty"`
	// MaxBodyBytes bounds an HTTP request body; zero means the server's limit.
	MaxBodyBytes int64 `json:"maxBodyBytes,omitzero"`
	// Stream is true when a success may be an event stream, with no set end.
	Stream bool `json:"stream,omitzero"`
	Rule   Rule `json:"rule"`
	// Security lists the document's alternatives; each maps schemes to scopes.
	Security []map[string][]string `json:"security,omitempty"`
	// NoTool says why the operation has no tool, when it has none.
	NoTool string `json:"noTool,omitzero"`
	// SharedWith is the ID of the first operation with this method and path, if
	// that is another. A request is for the one with the most selectors that all
	// hold, and then for the one that it fits best.
	SharedWith string `json:"twinOf,omitzero"`
	// Selectors has those of the body last.
	Selectors []Selector `json:"selectors,omitempty"`
}

// A Reservation is a route that the document had and does not offer. No other
// operation's request may reach it.
type Reservation struct {
	// ID is the operationId that it had, if any, which a policy may still name.
	ID string `json:"id,omitzero"`
	// Method is empty for every method.
	Method   string   `json:"method,omitzero"`
	Path     string   `json:"path"`
	Spanning []string `json:"spanning,omitempty"`
	// SharedWith is the ID of the first operation that still has this method and
	// path, if any. Only the requests for which Selectors hold are then reserved.
	SharedWith string     `json:"sharedWith,omitzero"`
	Selectors  []Selector `json:"selectors,omitempty"`
}

// A Selector holds when a query parameter, a header or a member of the body has
// the value.
type Selector struct {
	In    Location `json:"in"`
	Name  string   `json:"name"`
	Value string   `json:"value"`
	// AnyValue has a reservation's selector hold for a member whatever its value.
	AnyValue bool `json:"anyValue,omitzero"`
}

// A Location is where a parameter travels.
type Location string

// The locations of parameters.
const (
	InPath   Location = "path"
	InQuery  Location = "query"
	InHeader Location = "header"
	InCookie Location = "cookie"
	// InBody is only for selectors.
	InBody Location = "body"
)

// A Style is how a value is written as text.
type Style string

// The styles of OpenAPI, Swagger's tab-separated one, and the two that stand
// for a parameter described by a media type.
const (
	StyleSimple Style = "simple"
	StyleLabel  Style = "label"
	StyleMatrix Style = "matrix"
	StyleForm   Style = "form"
	StyleSpace  Style = "spaceDelimited"
	StylePipe   Style = "pipeDelimited"
	StyleTab    Style = "tabDelimited"
	StyleDeep   Style = "deepObject"
	StyleCookie Style = "cookie"
	StyleJSON   Style = "json" // the value's JSON text
	StyleText   Style = "text" // a string, as it stands
)

// A Param is a path, query, header or cookie parameter. Style and Explode are
// always stated.
type Param struct {
	Name     string   `json:"name"`
	In       Location `json:"in"`
	Style    Style    `json:"style"`
	Explode  bool     `json:"explode,omitzero"`
	Required bool     `json:"required,omitzero"`
	Schema   Schema   `json:"schema,omitzero"`
	// AllowReserved and AllowEmpty are true only in a query.
	AllowReserved bool `json:"allowReserved,omitzero"`
	AllowEmpty    bool `json:"allowEmpty,omitzero"`
	// Default is the schema's default, if it has one that the schema admits.
	Default jsontext.Value `json:"default,omitzero"`
}

// A Body is an operation's request body.
type Body struct {
	Required bool `json:"required,omitzero"`
	// Media lists what the route takes. A tool call sends the first, unless its
	// caller has a choice.
	Media []Media `json:"media"`
}

// A MediaKind is how the bytes of a body are read and written.
type MediaKind string

// The kinds of body.
const (
	MediaJSON      MediaKind = "json"
	MediaForm      MediaKind = "form"      // application/x-www-form-urlencoded
	MediaMultipart MediaKind = "multipart" // multipart/form-data, and other multipart with described parts
	MediaText      MediaKind = "text"      // a string argument
	MediaBinary    MediaKind = "binary"    // a base64 argument
)

// A Media is one media type of a body.
type Media struct {
	// Type is as the document spells it, and may hold wildcards or parameters.
	Type string    `json:"type"`
	Kind MediaKind `json:"kind"`
	// Choice is true for each of several that a tool's caller chooses between.
	Choice bool `json:"choice,omitzero"`
	// Schema is empty for binary bodies, and for text that is not described
	// as a string. In it a multipart file is {"type":"string"}.
	Schema Schema `json:"schema,omitzero"`
	// Fields describes each declared property of a form or multipart body. For a
	// multipart array it describes the items in order, and its last all the rest.
	Fields []Field `json:"fields,omitempty"`
	// XML is set for text whose elements the document describes.
	XML *XML `json:"xml,omitzero"`
}

// A Field is how one property of a form or multipart body is written.
type Field struct {
	Name          string `json:"name"`
	Style         Style  `json:"style"`
	Explode       bool   `json:"explode,omitzero"`
	AllowReserved bool   `json:"allowReserved,omitzero"`
	// File is true for a multipart file, or an array of them.
	File bool `json:"file,omitzero"`
	// ContentType is the declared type of the multipart part, if any.
	ContentType string `json:"contentType,omitzero"`
}

// A Response is what the document says about one status.
type Response struct {
	// Status is a code such as "200", a class such as "2XX", or "default".
	Status string `json:"status"`
	// Headers names the declared headers, as the document spells them.
	Headers []string `json:"headers,omitempty"`
	// Schema is the full schema of the JSON body, if there is one.
	Schema Schema `json:"schema,omitzero"`
	// WriteOnly is true when that body can hold such a property.
	WriteOnly bool `json:"writeOnly,omitzero"`
	// Others describes the bodies that are not one JSON value, and the events of
	// streams, if they can hold one.
	Others []OtherBody `json:"others,omitempty"`
	// Wrap is true when a JSON object goes under "result" in a tool's answer.
	Wrap bool `json:"wrap,omitzero"`
	// Result makes the status a success for a tool, and shapes its answer.
	Result *Result `json:"result,omitzero"`
}

// An OtherBody is the data that a form, XML, YAML or an event stands for.
type OtherBody struct {
	Schema Schema `json:"schema"`
	XML    *XML   `json:"xml,omitzero"`
}

// A Result declares a tool's answer. One member is set. A path in Keep or Omit
// is dotted member names, and passes through arrays to each element.
type Result struct {
	Keep  []string  `json:"keep,omitempty"`
	Omit  []string  `json:"omit,omitempty"`
	Build *Template `json:"build,omitzero"`
}

// A Template makes a JSON value: Literal, else the value of From, else an
// object of Members. A member whose expression has no value is left out.
type Template struct {
	// Name is the member's name within its parent.
	Name    string         `json:"name,omitzero"`
	Literal jsontext.Value `json:"literal,omitzero"`
	From    *Expr          `json:"from,omitzero"`
	Members []Template     `json:"members,omitempty"`
}

// A Source is the part of an exchange that an [Expr] reads.
type Source string

// The sources of expressions.
const (
	FromLiteral        Source = "literal"         // Name is the text
	FromParam          Source = "param"           // Param indexes Operation.Params
	FromRequestBody    Source = "request.body"    // Name is a JSON pointer
	FromStatus         Source = "status"          // an integer
	FromResponseHeader Source = "response.header" // Name is the header
	FromResponseBody   Source = "response.body"   // Name is a JSON pointer
)

// An Expr is a resolved OpenAPI runtime expression.
type Expr struct {
	Source Source `json:"source"`
	Param  int    `json:"param,omitzero"`
	Name   string `json:"name,omitzero"`
	// Type is a response header's JSON type, where that is not "string".
	Type string `json:"type,omitzero"`
	// Default is the schema's default for the value read, if it has one.
	// Policy sees it in place of an absent value; a Template does not.
	Default jsontext.Value `json:"default,omitzero"`
}

// Response returns what the document says about a status, or nil: the entry
// for the code, else for its class, else the default.
func (op *Operation) Response(status int) *Response {
	var best *Response
	for i := range op.Responses {
		r := &op.Responses[i]
		switch {
		case r.Status == "default":
			if best == nil {
				best = r
			}
		case len(r.Status) != 3 || int(r.Status[0]-'0') != status/100:
		case r.Status[1] == 'X':
			best = r
		case int(r.Status[1]-'0')*10+int(r.Status[2]-'0') == status%100:
			return r
		}
	}
	return best
}
