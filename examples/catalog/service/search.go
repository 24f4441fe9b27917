package service

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
)

// Search finds entities, those that match by name first.
func (c *Catalog) Search(_ context.Context, req gen.SearchRequestObject) (gen.SearchResponseObject, error) {
	p := req.Params
	candidates, err := c.filter(or(p.Filter, ""))
	if err != nil {
		return nil, err
	}
	terms := strings.Fields(strings.ToLower(or(p.Query, "*")))
	var byName, byDescription []gen.SearchResult
	for _, n := range candidates {
		switch {
		case hasAll(n.name, terms):
			byName = append(byName, gen.SearchResult{Entity: n.entity()})
		case hasAll(n.name+" "+n.description, terms):
			byDescription = append(byDescription, gen.SearchResult{Entity: n.entity()})
		}
	}
	all := slices.Concat(byName, byDescription)
	start := or(p.Offset, 0)
	results, _ := page(all, start, or(p.NumResults, 10))
	return gen.Search200JSONResponse{Start: start, Count: len(results), Total: len(all), SearchResults: results}, nil
}

func hasAll(text string, terms []string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(terms, func(term string) bool { return term != "*" && !strings.Contains(text, term) })
}

var (
	conjunction = regexp.MustCompile(`(?i)\s+AND\s+`)
	condition   = regexp.MustCompile(`^\s*(platform|entity_type)\s*=\s*([\w.-]+)\s*$`)
)

// filter returns the searchable entities that meet every condition of text.
func (c *Catalog) filter(text string) ([]*node, error) {
	nodes := slices.Clone(c.searchable)
	if strings.TrimSpace(text) == "" {
		return nodes, nil
	}
	for _, clause := range conjunction.Split(text, -1) {
		m := condition.FindStringSubmatch(clause)
		if m == nil {
			return nil, api.Errorf(api.BadRequest, "filter: %q is neither `platform = x` nor `entity_type = x`", clause)
		}
		nodes = slices.DeleteFunc(nodes, func(n *node) bool {
			if m[1] == "platform" {
				return !strings.EqualFold(n.platform, m[2])
			}
			return !strings.EqualFold(n.kind, m[2])
		})
	}
	return nodes, nil
}
