package compile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/model"
)

func mediaKind(mediaType string, s *model.Schema) surface.MediaKind {
	name := wire.Essence(mediaType)
	structured := s.Types != model.Any && s.Types != model.String || len(s.Unions) > 0
	switch {
	case wire.IsJSON(name), (name == "*/*" || name == "application/*") && structured:
		return surface.MediaJSON
	case name == "application/x-www-form-urlencoded" && s.Types&model.Object != 0:
		return surface.MediaForm
	case name == "multipart/form-data" && s.Types&model.Object != 0:
		return surface.MediaMultipart
	case s.IsFile():
		return surface.MediaBinary
	case wire.IsText(name), strings.Contains(name, "json"), name == "*/*" && s.Types == model.String:
		return surface.MediaText
	}
	return surface.MediaBinary
}

// ResponseKind returns how a handler gives a response of one media type.
func ResponseKind(mediaType string, s *model.Schema) surface.MediaKind {
	if s.IsFile() {
		return surface.MediaBinary
	}
	return mediaKind(mediaType, s)
}

// preference orders the media types of a body by how well a tool can send them.
func preference(m surface.Media) int {
	hasFile := slices.ContainsFunc(m.Fields, func(f surface.Field) bool { return f.File })
	switch name := wire.Essence(m.Type); {
	case m.Kind == surface.MediaMultipart && hasFile:
		return 3
	case name == "application/json":
		return 0
	case m.Kind == surface.MediaJSON && (strings.Contains(name, "*") || strings.Contains(name, "json-patch")):
		return 2
	case m.Kind == surface.MediaJSON:
		return 1
	}
	rest := []surface.MediaKind{surface.MediaForm, surface.MediaMultipart, surface.MediaText, surface.MediaBinary}
	return 4 + slices.Index(rest, m.Kind)
}

// BodyNode returns the document's request body, or nil.
func (op *Operation) BodyNode() *node { return op.Source.Node.Get("requestBody").Resolved() }

func (c *compiler) requestBody(op *Operation) {
	body := op.BodyNode()
	c.misplaced(body, "a request body", "move it to the operation", "x-mcp", "x-policy", "x-max-body-bytes")
	content := body.Get("content")
	if len(content.Members()) == 0 {
		return
	}
	op.Body = &surface.Body{Required: body.Get("required").True()}
	schemas := map[string]*model.Schema{}
	for _, m := range content.Members() {
		s := c.model.OfBody(content, m.Key)
		media := surface.Media{Type: m.Key, Kind: mediaKind(m.Key, s)}
		if hasDescribedParts(m.Key, s) {
			media.Kind = surface.MediaMultipart
		}
		if media.Kind == surface.MediaMultipart && s.Types == model.Array {
			media.Fields = c.itemFields(s, m.Value)
		} else if media.Kind == surface.MediaForm || media.Kind == surface.MediaMultipart {
			if s.IsAny() {
				s = c.model.Make(m.Value, "object")
			}
			media.Fields = c.fields(s, m.Value.Get("encoding"), media.Kind)
		}
		if media.Kind != surface.MediaBinary && (media.Kind != surface.MediaText || s.Types == model.String) {
			media.Schema = c.validation.Text(s, model.Request)
		}
		if media.Kind == surface.MediaText && s.IsXML(m.Key) {
			media.XML = s.XMLLayout()
			media.XML.Schema = c.validation.Text(s, model.Request)
		}
		op.Body.Media, schemas[m.Key] = append(op.Body.Media, media), s
	}
	slices.SortStableFunc(op.Body.Media, func(a, b surface.Media) int { return preference(a) - preference(b) })
	for _, m := range op.Body.Media {
		op.Bodies = append(op.Bodies, Content{m.Type, c.model.OfBody(content, m.Type), content.Get(m.Type)})
	}
	op.body = schemas[op.Body.Media[0].Type]
	op.markChoices()
}

// hasDescribedParts reports whether a multipart body is made from a value, as
// opposed to being bytes that the caller has put together.
func hasDescribedParts(mediaType string, s *model.Schema) bool {
	name := wire.Essence(mediaType)
	if !strings.HasPrefix(name, "multipart/") || strings.Contains(name, "*") {
		return false
	}
	return s.Types == model.Object && len(s.Properties) > 0 || s.Types == model.Array && name != "multipart/form-data"
}

// itemFields describes the parts of a multipart body that is an array.
func (c *compiler) itemFields(s *model.Schema, media *node) (fields []surface.Field) {
	schemas, encodings := s.Get("prefixItems").Items(), media.Get("prefixEncoding").Items()
	for i := range max(len(schemas), len(encodings)) + 1 {
		item, encoding := s.Inner("items"), media.Get("itemEncoding")
		if i < len(schemas) {
			item = c.model.Of(schemas[i])
		}
		if i < len(encodings) {
			encoding = encodings[i]
		}
		f := surface.Field{Name: strconv.Itoa(i), Style: surface.StyleText}
		f.ContentType = encoding.Get("contentType").Text()
		f.File = item.Types != model.Array && c.isUpload(item, f.ContentType)
		structured := item.Types&^(model.Object|model.Array) == 0
		if !f.File && item.Types != model.String && (wire.IsJSON(f.ContentType) || structured) {
			f.Style = surface.StyleJSON
		}
		f.ContentType = cmp.Or(f.ContentType, item.Get("contentMediaType").Text())
		fields = append(fields, f)
	}
	return fields
}

// follows reports whether the document is of an OpenAPI version such as "3.0".
func (c *compiler) follows(version string) bool {
	return strings.HasPrefix(c.doc.Root.Get("openapi").Text(), version)
}

// isUpload reports whether a multipart property of the given content type, if
// any, takes a file: itself, as its items, or as an alternative.
func (c *compiler) isUpload(s *model.Schema, contentType string) bool {
	s = element(s)
	switch {
	case s.IsFile():
		return true
	case len(s.Unions) > 0:
		return slices.ContainsFunc(s.Branches(), func(branch *model.Schema) bool { return element(branch).IsFile() })
	case s.Types&model.String == 0 || s.Get("contentEncoding") != nil || s.Get("format").Text() == "byte":
		return false
	case contentType != "" && mediaKind(contentType, s) == surface.MediaBinary:
		return true
	}
	// From OpenAPI 3.1 on, raw bytes are the value that has no type.
	untyped := s.Types == model.Any && contentType == "" && !c.follows("3.0")
	return untyped || s.Get("contentMediaType") != nil
}

// element returns the schema of an array's items, and any other schema itself.
func element(s *model.Schema) *model.Schema {
	if s.Types == model.Array {
		return s.Items()
	}
	return s
}

func isFileField(fields []surface.Field, name string) bool {
	return slices.ContainsFunc(fields, func(f surface.Field) bool { return f.File && f.Name == name })
}

// fields describes the properties of a form, those of its alternatives too.
func (c *compiler) fields(s *model.Schema, encodings *node, kind surface.MediaKind) []surface.Field {
	var fields []surface.Field
	for _, name := range s.AllProperties() {
		value, encoding := s.Find(name), encodings.Get(name)
		f := surface.Field{Name: name, ContentType: encoding.Get("contentType").Text()}
		f.Style, f.Explode = c.style(encoding, surface.InQuery)
		f.AllowReserved = kind == surface.MediaForm && encoding.Get("allowReserved").True()
		multipart, isObject := kind == surface.MediaMultipart, value.SharedTypes() == model.Object
		styled := encoding.Get("style") != nil || encoding.Get("explode") != nil
		switch {
		case multipart && c.isUpload(value, f.ContentType):
			f.File = true
		case styled && (!multipart || !isObject || !c.follows("3.0")): // which has no styles for parts
		case multipart && value.Types == model.Array && c.follows("3.2"): // whose encodings are each item's
		case wire.IsJSON(f.ContentType) && value.Types != model.String, isObject:
			f.Style, f.Explode = surface.StyleJSON, false
		}
		if multipart && f.ContentType == "" && f.Style != surface.StyleJSON {
			f.ContentType = element(value).Get("contentMediaType").Text()
		}
		fields = append(fields, f)
	}
	return fields
}
