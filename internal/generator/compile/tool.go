package compile

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// An entry is one use of an operation by a tool.
type entry struct {
	op   *Operation
	tool *tool
	// node is its x-mcp, or nil when the operation has none.
	node      *node
	readOnly  bool
	when      surface.When
	arguments []*argument
	fixed     []surface.Fixed
}

// at returns what gives the entry its name.
func (e *entry) at() *node { return cmp.Or(e.node.Get("tool"), e.node, e.op.idNode()) }

func (e *entry) argument(name string) *argument {
	for _, a := range e.arguments {
		if a.name == name {
			return a
		}
	}
	return nil
}

type tool struct {
	*surface.Tool
	entries []*entry
}

func argumentNames(entries ...*entry) (names []string) {
	for _, e := range entries {
		for _, a := range e.arguments {
			names = append(names, a.name)
		}
	}
	return names
}

func (t *tool) successes() []*Outcome {
	var all []*Outcome
	for _, e := range t.entries {
		all = append(all, e.op.successes()...)
	}
	return all
}

var entryKeys = strings.Fields(
	"tool title description readOnly destructive idempotent openWorld when arguments set hide paging")

// entries reads the x-mcp of an operation.
func (c *compiler) entries(op *Operation) {
	byPath := c.onlySwitch(op.Source.Item, "a path item", "move it to each operation")
	inherited := cmp.Or(byPath, c.tagChoice(op), c.toolChoice)
	n := op.Source.Node.Get("x-mcp")
	written := []*node{n}
	if n.Kind() == document.Array {
		written = n.Items()
	}
	for _, item := range written {
		own, stated := c.ownPart(item, entryKeys...)
		switch {
		case cmp.Or(stated, inherited) == toolOff:
		case own.Kind() == document.Object:
			op.entries = append(op.entries, &entry{op: op, node: c.mapping(own, "x-mcp", entryKeys...)})
		case own == nil || stated == toolOn:
			op.entries = append(op.entries, &entry{op: op})
		default:
			c.problems.Errorf(own.Pos(), "", "x-mcp must be false, an entry or a list of entries, not %s", own.JSON())
		}
	}
}

func (c *compiler) tools(ops []*Operation) map[string]*tool {
	tools := map[string]*tool{}
	for _, op := range ops {
		for _, e := range op.entries {
			name := cmp.Or(c.text(e.node, "tool"), op.name)
			if !toolName.MatchString(name) {
				c.problems.Errorf(e.at().Pos(), "start with a-z, and use at most 64 of a-z, 0-9 and _",
					"%q cannot be the name of a tool", name)
			}
			if tools[name] == nil {
				tools[name] = &tool{Tool: &surface.Tool{Name: shortenTo(name, cmp.Or(c.opts.MaxToolName, maxName))}}
			}
			e.tool = tools[name]
			e.tool.entries = append(e.tool.entries, e)
			c.arguments(e)
			e.tellNamesakesApart()
		}
	}
	guide := newGuide(ops, c.opts.ToolPrefix)
	byName := func(a, b *tool) int { return strings.Compare(a.Name, b.Name) }
	for _, t := range slices.SortedFunc(maps.Values(tools), byName) {
		c.paging(t)
		c.routes(t)
		c.annotate(t)
		guide.addTo(t)
		t.Input, t.Output = c.inputSchema(t), c.outputSchema(t)
		c.surface.Tools = append(c.surface.Tools, t.Tool)
	}
	for _, m := range c.renames.Members() {
		if !c.renamed[m.Key] && !c.lostOperations() {
			c.problems.Errorf(m.Value.KeyPos(), "use the name that requests have",
				"no tool has a parameter or body property %q", m.Key)
		}
	}
	return tools
}

// routes reads the conditions of a tool's entries, and proves that no call can
// satisfy two of them.
func (c *compiler) routes(t *tool) {
	known := argumentNames(t.entries...)
	for i, e := range t.entries {
		c.condition(e, known)
		for _, earlier := range t.entries[:i] {
			if excludes(earlier.when, e.when) || excludes(e.when, earlier.when) {
				continue
			}
			if e.node.Get("when") == nil && earlier.node.Get("when") == nil {
				c.problems.Errorf(e.at().Pos(), "rename one, or give each a `when` to make them one tool",
					"tool %q is already declared at %s", t.Name, earlier.at().Pos())
			} else {
				c.problems.Errorf(e.at().Pos(),
					"name an argument as present in one `when` and absent in the other, "+
						"or give them different credentials",
					"one call of tool %q could take both this route and the one at %s", t.Name, earlier.at().Pos())
			}
			break
		}
		route := surface.Route{Operation: e.op.ID, When: e.when, Fixed: e.fixed}
		for _, a := range e.arguments {
			route.Arguments = append(route.Arguments, surface.Argument{Name: a.name, Target: a.target})
		}
		t.Routes = append(t.Routes, route)
	}
}

func excludes(a, b surface.When) bool {
	return a.Credential != "" && b.Credential != "" && a.Credential != b.Credential ||
		slices.ContainsFunc(a.Present, func(name string) bool { return slices.Contains(b.Absent, name) })
}

// condition reads an entry's `when`. Known names the arguments of its tool.
func (c *compiler) condition(e *entry, known []string) {
	when := c.mapping(e.node.Get("when"), "when", "present", "absent", "credential")
	e.when.Credential = c.credential(when)
	if needs := e.op.Rule.Credential; needs != "" && e.when.Credential != "" && needs != e.when.Credential {
		c.problems.Errorf(when.Get("credential").Pos(), "make the two agree",
			"the route is never allowed: its x-policy takes only credential %s", needs)
	}
	for _, item := range c.list(when, "present") {
		c.takes(e.op.route(), argumentNames(e), item)
		if a := e.argument(item.Text()); a != nil {
			a.required, a.form.noNull = true, true
		}
		e.when.Present = append(e.when.Present, item.Text())
	}
	for _, item := range c.list(when, "absent") {
		c.takes("the tool", known, item)
		if a := e.argument(item.Text()); a != nil && a.required {
			c.problems.Errorf(item.Pos(), "take it out of absent",
				"the route is never taken: it requires %q", item.Text())
		} else {
			e.arguments = slices.DeleteFunc(e.arguments, func(other *argument) bool { return other == a })
		}
		e.when.Absent = append(e.when.Absent, item.Text())
	}
}

// takes reports an n that names none of the known arguments of its owner.
func (c *compiler) takes(owner string, known []string, n *node) {
	c.among(known, n.Text(), n.Pos(), "use the argument's name, after any renaming", owner+" has no argument")
}

func (c *compiler) credential(parent *node) surface.Credential {
	kind := c.oneOf(parent, "credential", string(surface.CredentialIdentity), string(surface.CredentialOther))
	return surface.Credential(kind)
}

// annotate gives a tool its words, and the hints that hold for all its routes.
func (c *compiler) annotate(t *tool) {
	t.ReadOnly, t.Idempotent = true, true
	var summary, description string
	for _, e := range t.entries {
		source := e.op.Source
		t.Title = cmp.Or(t.Title, c.text(e.node, "title"))
		t.Description = cmp.Or(t.Description, c.text(e.node, "description"))
		summary = cmp.Or(summary, prose(source.Node, "summary"), prose(source.Item, "summary"))
		description = cmp.Or(description, prose(source.Node, "description"), prose(source.Node, "summary"),
			prose(source.Item, "description"))

		repeatable := e.readOnly || e.op.Method == http.MethodPut || e.op.Method == http.MethodDelete
		destructive := c.flag(e.node, "destructive", !e.readOnly)
		idempotent := c.flag(e.node, "idempotent", repeatable)
		// Nothing is known of what an upstream reaches.
		openWorld := c.flag(e.node, "openWorld", c.opts.Forwarding)
		if destructive && e.readOnly {
			c.problems.Errorf(e.node.Get("destructive").Pos(), "add readOnly: false",
				"a tool that only reads cannot be destructive")
		}
		t.ReadOnly, t.Idempotent = t.ReadOnly && e.readOnly, t.Idempotent && idempotent
		t.Destructive, t.OpenWorld = t.Destructive || destructive, t.OpenWorld || openWorld
	}
	t.Title = strings.Join(strings.Fields(cmp.Or(t.Title, summary)), " ")
	t.Description = strings.TrimSpace(cmp.Or(t.Description, ledBy(t.Title, description), t.entries[0].op.route()))
	if !slices.ContainsFunc(t.entries, func(e *entry) bool { return !e.op.Source.Deprecated }) {
		t.Description = "Deprecated. " + t.Description
	}
}

// ledBy returns a description that starts with the title's words, since hosts
// show a model only the description.
func ledBy(title, description string) string {
	silent := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }
	wanted := strings.FieldsFunc(title, silent)
	start := strings.FieldsFunc(description[:min(len(description), 2*len(title)+16)], silent)
	switch {
	case description == "":
		return title
	case title == "" || slices.EqualFunc(start[:min(len(start), len(wanted))], wanted, strings.EqualFold):
		return description
	}
	return title + "\n\n" + description
}

func prose(n *node, key string) string { return strings.TrimSpace(n.Get(key).Text()) }

var pagingNames = strings.Fields(`after before continuationtoken continue count cursor endingbefore first limit
	marker maxcount maxitems maxresults nexttoken offset page pagelimit pagenumber pagesize pagetoken perpage size skip
	startat startindex startingafter take top`)

func (c *compiler) paging(t *tool) {
	known, stated := argumentNames(t.entries...), false
	for _, e := range t.entries {
		stated = stated || e.node.Get("paging") != nil
		for _, item := range c.list(e.node, "paging") {
			t.Paging = appendNew(t.Paging, item.Text())
			c.takes("the tool", known, item)
		}
	}
	for _, e := range t.entries {
		for _, a := range e.arguments {
			mayPage := a.place != "path" && (e.readOnly || a.place != bodyPlace)
			if !stated && mayPage && slices.Contains(pagingNames, strings.Join(words(a.name), "")) {
				t.Paging = appendNew(t.Paging, a.name)
			}
		}
	}
}
