package compat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// A route is an operation as an HTTP client meets it.
type route struct {
	*compile.Operation
	schemes map[string]surface.SecurityScheme
}

func (v *version) enabledRoutes() (routes []*route) {
	for _, op := range v.Operations {
		if v.Enabled[op.Group] {
			routes = append(routes, &route{op, v.Surface.Security})
		}
	}
	return routes
}

func (r *route) String() string { return r.Method + " " + r.Path }

// routeIdentities are what a route is known by in both versions, the surest first.
var routeIdentities = []func(*route) string{
	func(r *route) string { return fmt.Sprint(anonymous(r.String()), r.Selectors, r.ID) },
	func(r *route) string { return fmt.Sprint(anonymous(r.String()), r.Selectors) },
	func(r *route) string { return r.ID },
	func(r *route) string { return anonymous(r.Path) },
}

// compareRoutes reports what breaks HTTP clients. What does not, the tools show.
func (c *comparison) compareRoutes() {
	c.affects = HTTPClients
	before, after := c.before.enabledRoutes(), c.after.enabledRoutes()
	for _, identity := range routeIdentities {
		before, after = pairUp(before, after, identity, func(was, is *route) bool {
			c.subject = was.String()
			c.compareRoute(was, is)
			return true
		})
	}
	for _, r := range before {
		c.subject = r.String()
		c.report(true, "route removed")
	}
	for _, r := range after {
		if r.NoTool != "" {
			c.subject = r.String()
			c.report(false, "route added")
		}
	}
}

func (c *comparison) compareRoute(was, is *route) {
	if was.Method != is.Method {
		c.report(true, "method changed to %s", is.Method)
	}
	_, before := wire.SplitTemplate(was.Path)
	_, after := wire.SplitTemplate(is.Path)
	reordered := len(missing(before, after)) == 0 && !slices.Equal(before, after)
	if reordered || anonymous(was.Path) != anonymous(is.Path) {
		c.report(true, "path changed to %s", is.Path)
	}
	before, after = c.before.BasePaths(was.Operation), c.after.BasePaths(is.Operation)
	if before != nil && after != nil && len(missing(before, after)) == len(before) {
		c.report(true, "base path changed from %q to %q", before[0], after[0])
	}
	if is.MaxBodyBytes != 0 && (was.MaxBodyBytes == 0 || is.MaxBodyBytes < was.MaxBodyBytes) {
		c.report(was.MaxBodyBytes != 0, "the body is now limited to %d bytes", is.MaxBodyBytes)
	}
	c.compareSecurity(was, is)
	c.compareParameters(was, is)
	c.compareRequestBodies(was, is)
	c.compareResponses(was, is)
}

// compareSchemas reports the breaking changes within a part of an exchange.
func (c *comparison) compareSchemas(key pairKey, what string) {
	key.byRoute = true
	c.values.compare(key, func(path string, f finding) {
		if f.breaking {
			c.report(true, "%s %s", pick(path == "", what, `field "`+path+`" of `+what), f.text)
		}
	})
}

func (c *comparison) compareSecurity(was, is *route) {
	if was.Rule.Public && !is.Rule.Public {
		c.report(true, "no longer public")
	}
	if kind := is.Rule.Credential; kind != "" && kind != was.Rule.Credential {
		c.report(true, "now takes only credentials of kind %s", kind)
	}
	for _, held := range was.alternatives() {
		suffices := func(needed map[string][]string) bool {
			for name, scopes := range needed {
				if !was.holds(held, is.schemes[name], scopes) {
					return false
				}
			}
			return true
		}
		if slices.ContainsFunc(is.alternatives(), suffices) {
			continue
		}
		from, to := spell(held), spell(is.alternatives()...)
		for _, name := range slices.Sorted(maps.Keys(held)) {
			old, current := spellScheme(was.schemes[name]), spellScheme(is.schemes[name])
			if current != "" && current != old {
				from, to = from+" as "+old, to+" as "+current
			}
		}
		c.report(true, "security tightened: needs %s, was %s", to, from)
	}
}

// alternatives returns the ways to meet the route's security. No security is one.
func (r *route) alternatives() []map[string][]string {
	return pick(len(r.Security) == 0, []map[string][]string{nil}, r.Security)
}

// holds reports whether one alternative has a scheme, by any name, with the scopes.
func (r *route) holds(held map[string][]string, scheme surface.SecurityScheme, scopes []string) bool {
	for name, granted := range held {
		if spellScheme(r.schemes[name]) == spellScheme(scheme) && len(missing(scopes, granted)) == 0 {
			return true
		}
	}
	return false
}

// spellScheme says what a client sends for a scheme.
func spellScheme(s surface.SecurityScheme) string {
	if s.Type == "apiKey" {
		return fmt.Sprintf("the %s %s", s.In, pick(s.In == surface.InHeader, strings.ToLower(s.Name), s.Name))
	}
	return strings.TrimSpace(s.Type + " " + s.Scheme)
}

func spell(alternatives ...map[string][]string) string {
	var texts []string
	for _, schemes := range alternatives {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(schemes)) {
			parts = append(parts, name+pick(len(schemes[name]) > 0, fmt.Sprint(" ", schemes[name]), ""))
		}
		texts = append(texts, cmp.Or(strings.Join(parts, " and "), "nothing"))
	}
	return strings.Join(texts, " or ")
}

type parameter struct {
	surface.Param
	spans bool
	// place is where a request has it: a path parameter's name is never sent.
	place  string
	schema *model.Schema
}

func (p *parameter) String() string { return fmt.Sprintf("%s parameter %q", p.In, p.Name) }

func (r *route) parameters() (params []*parameter) {
	_, inPath := wire.SplitTemplate(r.Path)
	for i, p := range r.Params {
		place := fmt.Sprint(p.In, " ", pick(p.In == surface.InHeader, strings.ToLower(p.Name), p.Name))
		if p.In == surface.InPath {
			place = fmt.Sprint(slices.Index(inPath, p.Name))
		}
		spans := p.In == surface.InPath && slices.Contains(r.Spanning, p.Name)
		params = append(params, &parameter{p, spans, place, r.Parameters[i].Schema})
	}
	return params
}

// joins reports whether a value may be made of several.
func joins(s *model.Schema) bool { return s.Types&(model.Array|model.Object) != 0 }

// A style is how a parameter or a field is written.
type style struct {
	name    surface.Style
	explode bool
	// unescaped is true when reserved characters, such as slashes, may stand as they are.
	unescaped bool
}

func (p *parameter) style() style { return style{p.Style, p.Explode, p.AllowReserved || p.spans} }

// markedStyles write even a single value in a way of their own.
var markedStyles = []surface.Style{surface.StyleLabel, surface.StyleMatrix, surface.StyleJSON, surface.StyleCookie}

func (c *comparison) compareStyle(what string, was, is style, joined bool) {
	marked := slices.Contains(markedStyles, was.name) || slices.Contains(markedStyles, is.name)
	if was.name != is.name && (joined || marked) || was.explode != is.explode && joined {
		c.report(true, "%s has style %s and explode %t, was %s and %t",
			what, is.name, is.explode, was.name, was.explode)
	}
	if was.unescaped && !is.unescaped {
		c.report(true, "%s no longer takes reserved characters as they are", what)
	}
}

func (c *comparison) compareParameters(from, to *route) {
	place := func(p *parameter) string { return p.place }
	gone, added := pairUp(from.parameters(), to.parameters(), place, func(was, is *parameter) bool {
		if is.Required && !was.Required {
			c.report(true, "%s is newly required", was)
		}
		c.compareStyle(was.String(), was.style(), is.style(), joins(was.schema))
		if was.AllowEmpty && !is.AllowEmpty {
			c.report(true, "%s may no longer be empty", was)
		}
		before, after := value{Schema: was.schema, NoNull: true}, value{Schema: is.schema, NoNull: true}
		c.compareSchemas(pairKey{was: before, is: after, input: true}, was.String())
		return true
	})
	name := func(p *parameter) string { return strings.ToLower(p.Name) }
	gone, added = pairUp(gone, added, name, func(was, is *parameter) bool {
		c.report(true, "%s became %s", was, is)
		return true
	})
	for _, p := range gone {
		c.report(true, "%s removed", p)
	}
	for _, p := range added {
		if p.Required {
			c.report(true, "%s added, and is required", p)
		}
	}
}
