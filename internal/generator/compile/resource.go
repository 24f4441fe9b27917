package compile

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// reader returns the read-only tool that a member names, or nil.
func (c *compiler) reader(parent *node, key string, tools map[string]*tool) *tool {
	name := c.text(parent, key)
	switch t := tools[name]; {
	case name == "":
	case t == nil:
		c.problems.Errorf(parent.Get(key).Pos(), "name a tool"+suggest.Hint(name, slices.Sorted(maps.Keys(tools))),
			"there is no tool %q", name)
	case !t.ReadOnly:
		c.problems.Errorf(parent.Get(key).Pos(), "name a tool that only reads", "tool %q is a write", name)
	default:
		return t
	}
	return nil
}

// callableWith checks that a tool can be called with just the given arguments.
func (c *compiler) callableWith(t *tool, given []string, at *node) {
	missing := ""
	isMissing := func(a *argument) bool { return a.required && !slices.Contains(given, a.name) }
	for _, e := range t.entries {
		if slices.ContainsFunc(given, func(name string) bool { return e.argument(name) == nil }) {
			continue
		}
		i := slices.IndexFunc(e.arguments, isMissing)
		if i < 0 {
			return
		}
		missing = e.arguments[i].name
	}
	if missing != "" {
		c.problems.Errorf(at.Pos(), "give it a value under set, or a {variable} in the uri of a resource",
			"tool %q needs the argument %q, which is not given here", t.Name, missing)
	} else {
		for _, name := range given {
			c.among(argumentNames(t.entries[0]), name, at.Pos(), "name its arguments",
				fmt.Sprintf("tool %q does not take the argument", t.Name))
		}
	}
}

func variables(template string) []string {
	_, names := wire.SplitTemplate(template)
	return names
}

var resourceURI = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:([!-z|~]|\{[\w.-]+\})+$`)

func (c *compiler) resources(declared *node, tools map[string]*tool) {
	sites := map[string]*node{}
	for _, n := range c.items(declared, "resources") {
		n = c.mapping(n, "a resource", "uri", "name", "title", "description", "mediaType", "tool", "text", "files")
		if n == nil {
			continue
		}
		r := surface.Resource{URI: c.text(n, "uri"), Name: c.text(n, "name"), Title: c.text(n, "title"),
			Description: c.text(n, "description"), MediaType: c.text(n, "mediaType")}
		var made []*surface.Resource
		switch _, err := url.Parse(wire.BlankTemplate(r.URI, "x")); {
		case err != nil || !resourceURI.MatchString(r.URI):
			c.problems.Errorf(cmp.Or(n.Get("uri"), n).Pos(), "write it in ASCII, like app://things/{id}",
				"a resource needs an absolute uri")
		case (n.Get("tool") == nil) == (n.Get("files") == nil) || n.Get("files") != nil && n.Get("text") != nil:
			c.problems.Errorf(n.Pos(), "", "a resource takes either tool, with an optional text, or files")
		case n.Get("tool") != nil:
			made = c.toolResource(r, n, tools)
		default:
			made = c.fileResources(r, n)
		}
		for _, r := range made {
			key := wire.BlankTemplate(r.URI, "{}")
			if first := sites[key]; first != nil {
				c.problems.Errorf(n.Get("uri").Pos(), "remove one, or change its uri",
					"resource %q is already declared at %s", r.URI, first.Pos())
			}
			sites[key] = n.Get("uri")
		}
		c.surface.Resources = append(c.surface.Resources, made...)
	}
}

const jsonMediaType = "application/json"

func (c *compiler) toolResource(r surface.Resource, n *node, tools map[string]*tool) []*surface.Resource {
	t := c.reader(n, "tool", tools)
	if t == nil {
		return nil
	}
	c.callableWith(t, variables(r.URI), n.Get("uri"))
	r.Tool, r.Name = t.Name, cmp.Or(r.Name, t.Name)
	r.Title, r.Description = cmp.Or(r.Title, t.Title), cmp.Or(r.Description, t.Description)
	text := c.text(n, "text")
	if text == "" {
		r.MediaType = cmp.Or(r.MediaType, jsonMediaType)
		return []*surface.Resource{&r}
	}
	pointer, ok := strings.CutPrefix(text, "$response.body#")
	for _, o := range t.successes() {
		ok = ok && o.body != nil && o.built == nil && o.filter.keeps(pointer)
		if ok {
			found := follow(value{schema: o.body}, pointer).schema
			ok = found != nil && found.Types&model.String != 0
		}
		if o.wraps() {
			r.Pointer = "/result"
		}
	}
	if !ok {
		c.problems.Errorf(n.Get("text").Pos(), "write $response.body#/POINTER",
			"%q is not a string in the result of tool %q", text, t.Name)
	}
	r.Pointer, r.MediaType = r.Pointer+pointer, cmp.Or(r.MediaType, "text/plain")
	return []*surface.Resource{&r}
}

var fileMediaTypes = map[string]string{".md": "text/markdown", ".json": jsonMediaType, ".yaml": "application/yaml",
	".yml": "application/yaml", ".html": "text/html", ".csv": "text/csv"}

// fileResources returns one resource for each file that matches. Variables in
// its uri, name, title and description take their values from the file's name.
func (c *compiler) fileResources(r surface.Resource, n *node) []*surface.Resource {
	template, at := path.Clean(c.text(n, "files")), n.Get("files")
	names := variables(template)
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(variables(r.URI)))) {
		c.problems.Errorf(at.Pos(), "", "files and uri must have the same {variables}")
		return nil
	}
	if c.opts.SkipFiles {
		return []*surface.Resource{&r}
	}
	matcher := regexp.MustCompile("^" + wire.TemplatePattern(template, func(string) string { return "([^/]+)" }) + "$")
	files, err := c.doc.Files(wire.BlankTemplate(template, "*"))
	if err != nil {
		c.problems.Errorf(at.Pos(), "keep the files under the document's directory",
			"cannot read %q: %v", template, err)
		return nil
	}
	var made []*surface.Resource
	for _, file := range files {
		values := matcher.FindStringSubmatch(file.Name)
		if values == nil || strings.HasPrefix(path.Base(file.Name), ".") {
			continue
		}
		expand := func(text string, escape func(string) string) string {
			for i, name := range names {
				text = strings.ReplaceAll(text, "{"+name+"}", escape(values[i+1]))
			}
			return text
		}
		heading, _, _ := strings.Cut(file.Text, "\n")
		if !strings.HasPrefix(heading, "# ") {
			heading = ""
		}
		base := strings.TrimSuffix(path.Base(file.Name), path.Ext(file.Name))
		made = append(made, &surface.Resource{
			URI:         expand(r.URI, url.PathEscape),
			Name:        cmp.Or(expand(r.Name, strings.Clone), base),
			Title:       cmp.Or(expand(r.Title, strings.Clone), strings.Trim(heading, "# ")),
			Description: expand(r.Description, strings.Clone),
			MediaType:   cmp.Or(r.MediaType, fileMediaTypes[path.Ext(file.Name)], "text/plain"),
			Text:        file.Text,
		})
	}
	if made == nil {
		c.problems.Errorf(at.Pos(), "the path is relative to the document", "no file matches %q", template)
	}
	return made
}
