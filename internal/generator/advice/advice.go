// Package advice proposes an overlay for a document: what its words suggest, and
// only a person can confirm.
package advice

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// revealAction is the action that a proposed x-policy asks of those who see a secret.
const revealAction = "read_secrets"

// A proposal is an update for one part of a document, with its reason.
type proposal struct {
	node           *document.Node
	reason, update string
}

// Overlay returns the overlay as YAML. The warnings name what it cannot reach.
func Overlay(doc *document.Document) (string, diag.List) {
	var actions strings.Builder
	var warnings diag.List
	targets := doc.Targets()
	for _, p := range append(misjudgedOperations(doc), secrets(doc)...) {
		found := targets(p.node)
		if found == nil {
			warnings.Warnf(p.node.Pos(), "an overlay cannot reach it there; add "+p.update, "%s", p.reason)
		}
		for _, target := range found {
			fmt.Fprintf(&actions, "\n  - target: %q\n    description: %q\n    update: %s", target, p.reason, p.update)
		}
	}
	const head = "# Guesses from names. Delete each action that is wrong before you use this.\n" +
		"overlay: 1.0.0\ninfo: {title: Suggestions to review, version: \"1\"}\nactions:"
	return head + cmp.Or(actions.String(), " []") + "\n", warnings
}

// vagueVerbs start the summaries of writes as often as those of reads.
var vagueVerbs = []string{"return", "stream", "index", "export", "wait"}

func misjudgedOperations(doc *document.Document) (found []proposal) {
	for _, op := range doc.Operations {
		if mcp := op.Node.Get("x-mcp"); mcp != nil && (mcp.Kind() != document.Object || mcp.Get("readOnly") != nil) {
			continue
		}
		switch effect := compile.EffectOf(op); {
		case op.Method == http.MethodGet && effect.Writes != "":
			reason := fmt.Sprintf("GET %s looks like a write, because of the verb '%s'.", op.Key, effect.Writes)
			found = append(found, proposal{op.Node, reason, "{x-mcp: {readOnly: false}}"})
		case op.Method == http.MethodPost && effect.Reads != "" && !slices.Contains(vagueVerbs, effect.Reads) &&
			op.Node.Get("responses").Get("201") == nil && !op.Node.Get("x-mcp").Get("destructive").True():
			reason := fmt.Sprintf("POST %s looks like a read, because of the verb '%s'. This lets readers call it.",
				op.Key, effect.Reads)
			found = append(found, proposal{op.Node, reason, "{x-mcp: {readOnly: true}}"})
		}
	}
	return found
}

// secrets finds the properties of responses that look like credentials.
func secrets(doc *document.Document) (found []proposal) {
	m, seen := model.New(doc), map[*document.Node]bool{}
	m.WalkAnswers(func(s *model.Schema, _ string) {
		for _, name := range s.Properties {
			for _, n := range s.Declarations(name) {
				if !seen[n] && isSecret(name, m.Of(n)) {
					reason := fmt.Sprintf("The property %s looks like a secret. This shows it only to holders of %s.",
						name, revealAction)
					found = append(found, proposal{n, reason, "{x-policy: {reveal: " + revealAction + "}}"})
				}
				seen[n] = true
			}
		}
	}, doc.Operations...)
	return found
}

var (
	notLetter  = regexp.MustCompile(`[^a-z]`)
	secretName = regexp.MustCompile(`(password|passwordhash|passwd|passphrase|secret|secretid|token|credentials?|` +
		`(api|access|private|secret|signing|encryption|license)key)s?$`)
	pagingName = regexp.MustCompile(`page|next|prev|continu|cursor|sync|idempoten`)
)

func isSecret(name string, s *model.Schema) bool {
	if s.Has("x-policy") || s.Get("writeOnly").True() || s.Values != nil {
		return false
	}
	mayBeText := s.Types&model.String != 0 && s.Constrains() || s.Items().Types == model.String
	name = notLetter.ReplaceAllString(strings.ToLower(name), "")
	named := secretName.MatchString(name) && !pagingName.MatchString(name)
	return mayBeText && (named || s.Format() == "password")
}
