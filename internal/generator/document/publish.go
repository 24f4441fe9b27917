package document

import (
	"bytes"
	"cmp"
	"compress/flate"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// JSON returns the document as it may be published: compact, with its
// extensions, and with no x-policy, which would show how access is decided.
func (d *Document) JSON() []byte { return d.Root.appendJSON(nil, ofKeywords, nil) }

// Shelve returns [Document.JSON] for a server, which seldom wants it. It keeps only
// the compressed text, and makes that in the background.
func (d *Document) Shelve() func() []byte {
	packed := sync.OnceValue(func() []byte {
		var buffer bytes.Buffer
		w, _ := flate.NewWriter(&buffer, flate.BestSpeed) // nothing in memory fails
		_, _ = w.Write(d.Root.appendJSON(nil, ofKeywords, w))
		_ = w.Close()
		return buffer.Bytes()
	})
	large := len(d.Root.src.text) > 1<<20 || len(d.Operations) > 200
	go func() {
		// What compiling left is freed first, to make room. The tree is then freed at
		// once, or requests would fill twice its size before the next collection.
		if large {
			runtime.GC()
			defer debug.FreeOSMemory()
		}
		packed()
	}()
	return func() []byte {
		text, _ := io.ReadAll(flate.NewReader(bytes.NewReader(packed())))
		return text
	}
}

// JSON returns the node as compact JSON, or nil for an absent one.
func (n *Node) JSON() jsontext.Value {
	if n == nil {
		return nil
	}
	return n.AppendJSON(nil)
}

// AppendJSON appends the node as compact JSON.
func (n *Node) AppendJSON(b []byte) []byte { return n.appendJSON(b, ofData, nil) }

// A reading says what the keys of an object are. Only as a keyword is x-policy ours.
type reading uint8

const (
	ofKeywords reading = iota
	ofNames            // that the author chose, such as those of properties
	ofData             // an API's own, at any depth
)

// appendJSON keeps b short if it is given a writer to spill the start into.
func (n *Node) appendJSON(b []byte, as reading, spill *flate.Writer) []byte {
	if last := len(b) - 1; spill != nil && last > 32<<10 {
		_, _ = spill.Write(b[:last])
		b = append(b[:0], b[last]) // which says where a comma is due
	}
	switch n.kind {
	case String:
		return jsonval.AppendString(b, n.text)
	case Array:
		b = append(b, '[')
		for i, item := range n.Items() {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendJSON(b, as, spill)
		}
		return append(b, ']')
	case Object:
		if as == ofKeywords && n.role == asRequirement {
			as = ofNames
		}
		b = append(b, '{')
		for _, m := range n.members {
			if as != ofKeywords || m.Key != "x-policy" {
				b = m.Value.appendJSON(jsonval.AppendName(b, m.Key), n.readingOf(m, as), spill)
			}
		}
		return append(b, '}')
	}
	return append(b, n.text...)
}

var dataKeys = []string{"example", "x-example", "x-examples", "value", "dataValue", "default", "const", "enum"}

// readingOf returns the reading of a member's value, given that of n.
func (n *Node) readingOf(m Member, as reading) reading {
	switch {
	case as == ofNames, as == ofKeywords && n.role == asResponses: // whose default is a response
		return ofKeywords
	case as == ofData, slices.Contains(dataKeys, m.Key),
		m.Key == "requestBody" && n.role == asLink, m.Key == "examples" && m.Value.kind == Array:
		return ofData
	case m.Value.kind != Object:
	// What has no role, such as an extension, most often holds schemas.
	case grammar[cmp.Or(n.role, asSchema)][m.Key].in == Object, m.Key == "definitions", m.Key == "dependencies":
		return ofNames
	}
	return ofKeywords
}
