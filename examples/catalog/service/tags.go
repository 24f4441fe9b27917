package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/examples/catalog/gen"
)

// AddTags gives every entity every tag.
func (c *Catalog) AddTags(_ context.Context, req gen.AddTagsRequestObject) (gen.AddTagsResponseObject, error) {
	added, err := c.retag(req.Body.EntityUrns, func(tags []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(tags, req.Body.TagUrns))))
	})
	if err != nil {
		return nil, err
	}
	return gen.AddTags200JSONResponse{Success: true, Message: fmt.Sprintf("tags added: %d", added)}, nil
}

// RemoveTags takes every tag from every entity.
func (c *Catalog) RemoveTags(_ context.Context, req gen.RemoveTagsRequestObject) (gen.RemoveTagsResponseObject, error) {
	added, err := c.retag(req.Body.EntityUrns, func(tags []string) []string {
		return slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(req.Body.TagUrns, tag) })
	})
	if err != nil {
		return nil, err
	}
	return gen.RemoveTags200JSONResponse{Success: true, Message: fmt.Sprintf("tags removed: %d", -added)}, nil
}

// retag changes the tags of all the entities, or of none if one is unknown. It
// returns by how much the number of tags grew.
func (c *Catalog) retag(urns []string, change func(tags []string) []string) (growth int, err error) {
	nodes := make([]*node, len(urns))
	for i, urn := range urns {
		if nodes[i], err = c.find(urn, nil); err != nil {
			return 0, err
		}
	}
	c.tagging.Lock()
	defer c.tagging.Unlock()
	for _, n := range nodes {
		before := len(n.tags)
		n.tags = change(n.tags)
		growth += len(n.tags) - before
	}
	return growth, nil
}
