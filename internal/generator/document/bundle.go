package document

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/wire"
)

type placed struct {
	node *Node
	role role
}

// bundle gives every target a name under "components" and rewrites references
// to use it, which makes the document one file with no deep references.
func (l *loader) bundle(root *Node) {
	names, pointers := map[placed]string{}, map[placed]string{}
	taken := map[string]bool{}
	for r, section := range sections {
		members := root.Get("components").Get(section).Members()
		for _, m := range members {
			names[placed{m.Value, r}], taken[section+"/"+m.Key] = m.Key, true
		}
		// A component that only points at another file lends that file its name.
		for i, m := range members {
			target := placed{m.Value.Target(), r}
			if _, named := names[target]; target.node != nil && !named && len(m.Value.members) == 1 {
				members[i].Value, names[target] = target.node, m.Key
			}
		}
	}
	for _, ref := range l.references {
		target, section := placed{ref.from.Target(), ref.role}, sections[ref.role]
		if target.node == nil {
			continue
		}
		name, named := names[target]
		if !named {
			name = componentName(ref.written.text)
			for base, i := name, 2; taken[section+"/"+name]; i++ {
				name = base + strconv.Itoa(i)
			}
			names[target], taken[section+"/"+name] = name, true
			home := root.ensure("components").ensure(section)
			home.members = append(home.members, Member{name, target.node})
		}
		if pointers[target] == "" {
			token := url.PathEscape(string(jsontext.Pointer("").AppendToken(name)[1:]))
			pointers[target] = "#/components/" + section + "/" + token
		}
		ref.written.text = pointers[target]
	}
}

var (
	notInName   = regexp.MustCompile(`[^\w.-]+`)
	genericName = regexp.MustCompile(
		`^(\d*|schema|items|properties|content|allOf|anyOf|oneOf|parameters|responses|requestBody|.*/.*)$`)
)

// componentName takes the last telling word of a reference.
func componentName(ref string) string {
	file, fragment, _ := strings.Cut(ref, "#")
	name := strings.TrimSuffix(path.Base("/"+file), path.Ext(file))
	for token := range jsontext.Pointer(wire.Unescape(fragment)).Tokens() {
		if !genericName.MatchString(token) {
			name = token
		}
	}
	return cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "_"), "_."), "Shared")
}

// SchemaKey returns the name that a schema has among the components of its own
// file, or "". Bundling may have given it another.
func (n *Node) SchemaKey() string {
	for _, home := range []*Node{n.src.root.Get("components").Get("schemas"), n.src.root.Get("definitions")} {
		for _, m := range home.Members() {
			if m.Value == n {
				return m.Key
			}
		}
	}
	return ""
}
