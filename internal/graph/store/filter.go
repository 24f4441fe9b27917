package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// A Filter selects changes: any value within a list, and all lists together. An
// empty list selects everything, and an unknown type is refused.
type Filter struct {
	Kinds []gen.EntityKind
	Types []string
	Ops   []gen.Op
}

// A checkedFilter holds types by their numbers, so that it outlasts their renames.
type checkedFilter struct {
	Filter
	numbers []int
	// key is the same for filters that select the same.
	key string
}

// checkFilter also takes the names that types once had.
func (h *schemaHistory) checkFilter(f Filter) checkedFilter {
	var numbers []int
	var lasting []string
	for _, name := range f.Types {
		named := h.typesNamed(name)
		if named == nil {
			known := append(h.current().Names(model.Node), h.current().Names(model.Edge)...)
			refuse("unknown type %q%s", name, suggest.Hint(name, known))
		}
		for _, n := range named {
			numbers, lasting = append(numbers, n), append(lasting, h.lastingName(n))
		}
	}
	return checkedFilter{f, numbers, setKey(f.Kinds) + setKey(lasting) + setKey(f.Ops)}
}

func setKey[T ~string](words []T) (key string) {
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		key += string(word) + ","
	}
	return strings.TrimSuffix(key, ",") + ";"
}

// typesNamed returns the numbers of the node type and the edge type that had a name last.
func (h *schemaHistory) typesNamed(name string) []int {
	byKind := map[model.Kind]int{}
	for _, schema := range h.schemas {
		for _, t := range schema.Types {
			if t.Name == name {
				byKind[t.Kind] = t.Number
			}
		}
	}
	return slices.Collect(maps.Values(byKind))
}

// lastingName returns a text that stands for a type whatever it is called.
func (h *schemaHistory) lastingName(number int) string {
	if t := typeNumbered(h.schemas[0], number); t != nil {
		return t.Name
	}
	return fmt.Sprint("#", number)
}

// typesIn returns the types of a schema that f selects.
func (f checkedFilter) typesIn(schema *model.Schema) []*model.EntityType {
	return slices.DeleteFunc(slices.Clone(schema.Types), func(t *model.EntityType) bool {
		return !selects(f.Kinds, gen.EntityKind(t.Kind)) || !selects(f.numbers, t.Number)
	})
}

func selects[T comparable](list []T, v T) bool { return len(list) == 0 || slices.Contains(list, v) }
