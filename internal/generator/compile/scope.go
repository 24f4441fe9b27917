package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// scope reads the argument that picks a tenant, and where its values are listed.
func (c *compiler) scope(declared *node, tools map[string]*tool) {
	n := c.mapping(declared, "scope", "argument", "listedBy", "values")
	if n == nil {
		return
	}
	scope := &surface.Scope{Argument: c.text(n, "argument")}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		t := tools[name]
		names := argumentNames(t.entries...)
		known = append(known, names...)
		if slices.Contains(names, scope.Argument) {
			scope.Tools = append(scope.Tools, t.Name)
		}
	}
	if scope.Tools == nil {
		c.problems.Errorf(cmp.Or(n.Get("argument"), n).Pos(),
			"name an argument, after any renaming"+suggest.Hint(scope.Argument, known), "no tool has the argument %q",
			scope.Argument)
	}
	if lister := c.reader(n, "listedBy", tools); lister != nil {
		c.callableWith(lister, nil, n.Get("listedBy"))
		scope.ListedBy = lister.Name
		scope.List, scope.Key = c.scopeValues(n, lister, scope.Argument)
	} else if n.Get("listedBy") == nil && n.Get("values") != nil {
		c.problems.Errorf(n.Get("values").KeyPos(), "", "values needs listedBy")
	}
	for _, r := range c.surface.Resources {
		if slices.Contains(variables(r.URI), scope.Argument) {
			scope.Templates = append(scope.Templates, r.URI)
		} else if r.Tool != "" && r.Tool == scope.ListedBy {
			scope.ListingURIs = append(scope.ListingURIs, r.URI)
		}
	}
	c.surface.Scope = scope
}

// scopeValues finds where the listing tool's result has the scope's values. If
// the document does not say, it is the array whose elements have a member with
// the argument's name, its wire name, or else "id".
func (c *compiler) scopeValues(n *node, lister *tool, argument string) (list, key string) {
	has := func(list, key string) bool {
		return !slices.ContainsFunc(lister.successes(), func(o *Outcome) bool {
			if o.body == nil || o.built != nil {
				return o.built == nil
			}
			array, path := o.body.Find(list), "/"+list+"/"+key
			if list == "result" && o.body.Types == model.Array {
				array, path = o.body, "/"+key
			}
			return array == nil || array.Types != model.Array || !array.Items().Declares(key) || !o.filter.keeps(path)
		})
	}
	if values := c.text(n, "values"); values != "" {
		list, key, _ = strings.Cut(values, ".")
		if !has(list, key) {
			c.problems.Errorf(n.Get("values").Pos(),
				"write LIST.KEY: an array in the result, and a member of its elements",
				"the result of tool %q has no %q", lister.Name, values)
		}
		return list, key
	}
	keys, lists := []string{argument}, []string{"result"}
	for _, m := range c.renames.Members() {
		if m.Value.Text() == argument {
			keys = append(keys, m.Key)
		}
	}
	if successes := lister.successes(); len(successes) > 0 && successes[0].body != nil {
		lists = append(lists, successes[0].body.Properties...)
	}
	for _, key := range append(keys, "id") {
		for _, list := range lists {
			if has(list, key) {
				return list, key
			}
		}
	}
	c.problems.Errorf(n.Get("listedBy").Pos(), "add values: LIST.KEY",
		"cannot tell where the result of tool %q has the values of %q", lister.Name, argument)
	return "", ""
}
