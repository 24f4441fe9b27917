package server

import (
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// publishedDocument returns the document without the operations that are off.
func (m *Mount) publishedDocument() []byte {
	// A route that several operations share is on if any of them is.
	on := map[string]bool{}
	for _, op := range m.Surface.Operations {
		route := op.Method + op.Path
		on[route] = on[route] || m.Enabled[op.Group]
	}
	editPath := func(key string, item []byte) []byte {
		path := key[:strings.IndexAny(key+"?", "?#")]
		kept, dropped := 0, 0
		var editOperation func(method string, value []byte) []byte
		editOperation = func(method string, value []byte) []byte {
			switch isOn, isOperation := on[strings.ToUpper(method)+path]; {
			case method == "additionalOperations":
				return jsonval.EditMembers(value, editOperation)
			case isOperation && !isOn:
				dropped++
				return nil
			case isOperation:
				kept++
			}
			return value
		}
		item = jsonval.EditMembers(item, editOperation)
		if dropped > 0 && kept == 0 {
			return nil
		}
		return item
	}
	return jsonval.EditMembers(m.Document(), func(name string, value []byte) []byte {
		if name == "paths" {
			return jsonval.EditMembers(value, editPath)
		}
		return value
	})
}
