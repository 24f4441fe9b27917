package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
)

func groupOf(tags []string) string {
	if len(tags) == 0 {
		return surface.DefaultGroup
	}
	return cmp.Or(strings.TrimSpace(tags[0]), surface.DefaultGroup)
}

// lostOperations reports whether a broken reference cost the document any.
func (c *compiler) lostOperations() bool {
	return slices.ContainsFunc(c.doc.Lost, func(lost document.LostRoute) bool { return lost.Broken })
}

// groups lists the groups of the operations, with the document's defaults.
func (c *compiler) groups(declared *node) {
	enabled := map[string]bool{}
	for _, op := range c.surface.Operations {
		enabled[op.Group] = true
	}
	for _, lost := range c.doc.Lost {
		if lost.Broken && lost.Method != "" {
			enabled[groupOf(lost.Tags)] = true // so that settings which name it still hold
		}
	}
	names := slices.Sorted(maps.Keys(enabled))
	for _, m := range c.mapping(declared, "groups").Members() {
		c.among(names, m.Key, m.Value.KeyPos(), "a group is an operation's first tag", "there is no group")
		enabled[m.Key] = c.flag(c.mapping(m.Value, "a group", "enabled"), "enabled", true)
	}
	c.surface.Groups = make([]surface.Group, len(names))
	for i, name := range names {
		c.surface.Groups[i] = surface.Group{Name: name, Enabled: enabled[name]}
	}
}
