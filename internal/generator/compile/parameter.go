package compile

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// A Parameter is one that callers may set.
type Parameter struct {
	*document.Parameter
	Schema *model.Schema
	// hidden is true when another product's x-mcp switches it off.
	hidden bool
}

// reservedHeaders are set by the transport or the runtime, or could send the
// request somewhere else. OpenAPI itself ignores Accept and Content-Type.
var reservedHeaders = strings.Fields(`accept accept-encoding authorization connection content-encoding
	content-length content-type cookie expect forwarded host keep-alive lockstep-http-api lockstep-if-actor proxy
	proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding upgrade via x-host
	x-http-method x-http-method-override x-method-override x-original-method x-original-uri x-original-url x-real-ip
	x-rewrite-url`)

// headerKey spells a header as the servers do that confuse "_" with "-".
func headerKey(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// withheld reports whether a parameter is not the caller's to set.
func (c *compiler) withheld(p *document.Parameter) bool {
	same := func(name string) bool { return name == p.Name }
	if p.In == string(surface.InHeader) {
		key := headerKey(p.Name)
		same = func(name string) bool { return headerKey(name) == key }
		if slices.Contains(reservedHeaders, key) || strings.HasPrefix(key, "x-forwarded-") ||
			slices.ContainsFunc(c.opts.FixedHeaders, same) {
			return true
		}
	}
	for _, scheme := range c.surface.Security {
		if scheme.Type == "apiKey" && string(scheme.In) == p.In && same(scheme.Name) {
			return true
		}
	}
	return false
}

// styles lists those of each place, the default first.
var styles = map[surface.Location][]surface.Style{
	surface.InPath: {surface.StyleSimple, surface.StyleLabel, surface.StyleMatrix, surface.StyleSpace,
		surface.StylePipe, surface.StyleTab},
	surface.InQuery:  {surface.StyleForm, surface.StyleDeep, surface.StyleSpace, surface.StylePipe, surface.StyleTab},
	surface.InHeader: {surface.StyleSimple, surface.StyleSpace, surface.StylePipe, surface.StyleTab},
	surface.InCookie: {surface.StyleForm, surface.StyleCookie},
}

// style reads the style and explode of a parameter or an encoding.
func (c *compiler) style(n *node, in surface.Location) (surface.Style, bool) {
	style := cmp.Or(surface.Style(n.Get("style").Text()), styles[in][0])
	if !slices.Contains(styles[in], style) {
		c.problems.Warnf(n.Get("style").Pos(), "use a style of that place",
			"style %q does not apply in a %s, so %q is used", style, in, styles[in][0])
		style = styles[in][0]
	}
	explode := style == surface.StyleForm || style == surface.StyleDeep || style == surface.StyleCookie
	if stated := n.Get("explode"); stated != nil && style != surface.StyleDeep {
		explode = stated.True()
	}
	return style, explode
}

func (c *compiler) parameters(op *Operation) {
	op.Params = slices.Grow(op.Params, len(op.Source.Params))
	for _, p := range op.Source.Params {
		const fix = "use arguments, set or hide in the operation's x-mcp"
		c.misplaced(p.Node, "a parameter", fix, "x-policy")
		hidden := c.onlySwitch(p.Node, "a parameter", fix) == toolOff
		switch {
		case p.In == document.InQueryString:
			op.rawQuery = true
			continue
		case c.withheld(p):
			continue
		case (p.In == string(surface.InHeader) || p.In == string(surface.InCookie)) &&
			!httpguts.ValidHeaderFieldName(p.Name):
			c.problems.Warnf(p.Node.Pos(), "correct its name",
				"parameter %q is ignored: no %s can have that name", p.Name, p.In)
			continue
		}
		param := surface.Param{Name: p.Name, In: surface.Location(p.In), Required: p.Required}
		s := c.model.OfValue(p.Node)
		if content := p.Node.Get("content").Members(); p.Node.Get("schema") == nil {
			param.Style = surface.StyleText
			if wire.IsJSON(content[0].Key) {
				param.Style = surface.StyleJSON
			}
			if param.Style == surface.StyleText && s.Types != model.String {
				s = c.model.Make(p.Node, "string")
			}
		} else {
			param.Style, param.Explode = c.style(p.Node, param.In)
		}
		if param.In == surface.InQuery {
			param.AllowReserved = p.Node.Get("allowReserved").True()
			param.AllowEmpty = p.Node.Get("allowEmptyValue").True()
		}
		param.Schema, param.Default = c.validation.Text(s, model.Request), s.Default().JSON()
		op.Params, op.Parameters = append(op.Params, param), append(op.Parameters, Parameter{p, s, hidden})
	}
}

func (c *compiler) securitySchemes() {
	c.surface.Security = make(map[string]surface.SecurityScheme, len(c.doc.SecuritySchemes))
	for name, s := range c.doc.SecuritySchemes {
		scheme := surface.SecurityScheme{Type: s.Type, Scheme: s.Scheme}
		if strings.EqualFold(s.Type, "apiKey") {
			scheme = surface.SecurityScheme{Type: "apiKey", In: surface.Location(s.In), Name: s.Name}
		}
		c.surface.Security[name] = scheme
	}
}
