package compat

import (
	"cmp"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// covers reports whether a declared media type, which may be a range, takes another.
func covers(declared, mediaType string) bool {
	_, wanted, _ := mime.ParseMediaType(declared) // one that does not parse has no parameters
	_, given, _ := mime.ParseMediaType(mediaType)
	for name, v := range wanted {
		if name != "charset" && given[name] != v {
			return false
		}
	}
	essence := wire.Essence(mediaType)
	kind, _, _ := strings.Cut(essence, "/")
	return slices.Contains([]string{essence, kind + "/*", "*/*"}, wire.Essence(declared))
}

// accepting returns the index of the content that most closely covers a media type, or -1.
func accepting(content []compile.Content, mediaType string) int {
	best := -1
	for i, m := range content {
		if m.Type == mediaType {
			return i
		}
		if covers(m.Type, mediaType) && (best < 0 || !covers(m.Type, content[best].Type)) {
			best = i
		}
	}
	return best
}

func (c *comparison) compareRequestBodies(was, is *route) {
	if is.Body != nil && is.Body.Required && (was.Body == nil || !was.Body.Required) {
		c.report(true, "a request body is newly required")
	}
	for i, old := range was.Bodies {
		j := accepting(is.Bodies, old.Type)
		if j < 0 {
			c.report(true, "the request body may no longer be %s", old.Type)
			continue
		}
		c.compareContent(old, is.Bodies[j], true, "the request body")
		c.compareFields(old.Schema, was.Body.Media[i].Fields, is.Body.Media[j].Fields)
	}
}

// compareFields reports the fields of a form, and the parts, that are written in another way.
func (c *comparison) compareFields(body *model.Schema, before, after []surface.Field) {
	for i, was := range before {
		same := slices.IndexFunc(after, func(f surface.Field) bool { return f.Name == was.Name })
		switch {
		case body.Types == model.Array && len(after) > 0:
			// The last field describes all further items.
			first := min(i, len(after)-1)
			for _, is := range after[first:pick(i == len(before)-1, len(after), first+1)] {
				c.compareField(was, is, false)
			}
		case same >= 0:
			c.compareField(was, after[same], joins(body.Find(was.Name)))
		}
	}
}

func (c *comparison) compareField(was, is surface.Field, joined bool) {
	what := fmt.Sprintf("field %q of the request body", was.Name)
	styleOf := func(f surface.Field) style { return style{f.Style, f.Explode, f.AllowReserved} }
	c.compareStyle(what, styleOf(was), styleOf(is), joined)
	if was.File != is.File {
		c.report(true, "%s is %s a file", what, pick(is.File, "now", "no longer"))
	}
	sent, taken := partTypes(was), partTypes(is)
	for mediaType := range strings.SplitSeq(sent, ",") {
		takes := func(declared string) bool { return covers(declared, mediaType) }
		if !slices.ContainsFunc(strings.Split(taken, ","), takes) {
			c.report(true, "%s must be %s, was %s", what, taken, sent)
		}
	}
}

// partTypes returns the list of media types that a part may have.
func partTypes(f surface.Field) string {
	unstated := pick(f.File, "*/*", pick(f.Style == surface.StyleJSON, "application/json", "text/plain"))
	return cmp.Or(f.ContentType, unstated)
}

func (c *comparison) compareContent(was, is compile.Content, input bool, what string) {
	c.compareSchemas(pairKey{was: value{Schema: was.Schema}, is: value{Schema: is.Schema}, input: input}, what)
	before, after := c.before.Model.Of(was.Node.Get("itemSchema")), c.after.Model.Of(is.Node.Get("itemSchema"))
	c.compareSchemas(pairKey{was: value{Schema: before}, is: value{Schema: after}, input: input}, "an item of "+what)
	if was.Schema.IsXML(was.Type) && is.Schema.IsXML(is.Type) {
		c.compareXML(was.Schema.XMLLayout(), is.Schema.XMLLayout(), what)
	}
	for _, key := range []string{"encoding", "prefixEncoding", "itemEncoding"} {
		if !input && !was.Node.Get(key).Equal(is.Node.Get(key)) {
			c.report(true, "%s has another %s", what, key)
		}
	}
}

// compareXML reports the values that XML has in another place.
func (c *comparison) compareXML(before, after *surface.XML, what string) {
	seen := map[[2]int]bool{}
	var compare func(was, is surface.XMLPlace) bool
	compare = func(was, is surface.XMLPlace) bool {
		if from, to := spellPlace(was), spellPlace(is); from != to {
			c.report(true, "%s has %s in XML, was %s", what, to, from)
		}
		if key := [2]int{was.Content, is.Content}; !seen[key] {
			seen[key] = true
			member := func(p surface.XMLPlace) string { return p.Member }
			pairUp(before.Members(was), after.Members(is), member, compare)
		}
		return true
	}
	compare(before.Root, after.Root)
}

func spellPlace(p surface.XMLPlace) string {
	name := pick(p.Namespace == "", p.Name, "{"+p.Namespace+"}"+p.Name)
	switch {
	case p.Text:
		return "text"
	case p.Attribute:
		return "the attribute " + name
	case p.Wrapper != "":
		return "<" + p.Wrapper + "><" + name + ">"
	}
	return "<" + name + ">"
}

func (r *route) response(status string) *compile.Outcome {
	for _, o := range r.Outcomes {
		if o.Status == status {
			return o
		}
	}
	return nil
}

func isSuccess(o *compile.Outcome) bool { return o.Status < "4" }

// covering returns the response that describes the status of o, or nil. Beside a
// declared success, the default is for errors.
func (r *route) covering(o *compile.Outcome) *compile.Outcome {
	found := cmp.Or(r.response(o.Status), r.response(o.Status[:1]+"XX"))
	if isSuccess(o) && slices.ContainsFunc(r.Outcomes, isSuccess) {
		return found
	}
	return cmp.Or(found, r.response("default"))
}

func (r *route) lacksSuccess(o *compile.Outcome) bool { return isSuccess(o) && r.covering(o) == nil }

func (c *comparison) compareResponses(was, is *route) {
	added := slices.DeleteFunc(slices.Clone(is.Outcomes), func(o *compile.Outcome) bool {
		return was.response(o.Status) != nil
	})
	for _, o := range added {
		if was.lacksSuccess(o) && !slices.ContainsFunc(was.Outcomes, is.lacksSuccess) {
			c.report(false, "response %s added", o.Status)
		}
	}
	for _, before := range was.Outcomes {
		kept := cmp.Or(is.response(before.Status), is.response(before.Status[:1]+"XX"))
		var instead []string
		narrowed := false
		for _, o := range added {
			if was.covering(o) == before {
				// One with no content beside a range that stays only explains a status.
				if narrowed = true; o.Content != nil || kept == nil && isSuccess(o) {
					c.compareResponse(before, o, "response "+o.Status)
				}
			} else if isSuccess(o) && isSuccess(before) || o.Status[0] == before.Status[0] {
				instead = append(instead, o.Status)
			}
		}
		switch what := "response " + before.Status; {
		case kept != nil:
			c.compareResponse(before, kept, what)
		case narrowed:
		case instead != nil:
			c.report(true, "%s became %s", what, strings.Join(instead, " or "))
		case isSuccess(before):
			c.report(true, "%s removed", what)
		case is.response("default") != nil:
			// An error that no longer happens breaks nobody, unless the default took it over.
			c.compareResponse(before, is.response("default"), what)
		}
	}
}

func (c *comparison) compareResponse(before, after *compile.Outcome, what string) {
	c.compareHeaders(before, after, what)
	for _, m := range before.Content {
		if accepting(after.Content, m.Type) < 0 && !strings.Contains(m.Type, "*") || after.Content == nil {
			c.report(true, "%s is no longer %s", what, m.Type)
		}
	}
	for _, m := range after.Content {
		if i := accepting(before.Content, m.Type); i >= 0 {
			c.compareContent(before.Content[i], m, false, what)
		} else if before.Content != nil {
			c.report(true, "%s may now be %s", what, m.Type)
		}
	}
}

func (c *comparison) compareHeaders(before, after *compile.Outcome, response string) {
	gone, _ := pairUp(before.Headers, after.Headers, strings.ToLower, func(from, to string) bool {
		was, is := before.Node.Get("headers").Get(from).Resolved(), after.Node.Get("headers").Get(to).Resolved()
		what := "header " + from + " of " + response
		if was.Get("required").True() && !is.Get("required").True() {
			c.report(true, "%s is no longer required", what)
		}
		old, current := c.before.Model.OfValue(was), c.after.Model.OfValue(is)
		spelling := func(header *document.Node) string {
			return fmt.Sprint(header.Get("explode").True() && old.Types == model.Object, header.Get("content").Keys())
		}
		if spelling(was) != spelling(is) {
			c.report(true, "%s is written in another way", what)
		}
		if old.Types != model.String || old.Format() != "" { // any header is a string
			key := pairKey{was: value{Schema: old, NoNull: true}, is: value{Schema: current, NoNull: true}}
			c.compareSchemas(key, what)
		}
		return true
	})
	for _, name := range gone {
		c.report(true, "header %s of %s removed", name, response)
	}
}
