package policy

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/auth"
)

// A checker holds one file's policies to the vocabulary. An undeclared action is an
// error, and so is a mistake that would let more through. Other mistakes draw warnings.
type checker struct {
	*Config
	vocabulary *vocabulary
	data       data
	text       []byte
	// start is that of the policy at hand.
	start cedar.Position
	// restricts is true within a test that takes access away when it holds.
	restricts bool
	errors    []error
	warned    map[string]bool
}

// check returns what a policy gives when it applies.
func (c *checker) check(r *rule, condition ast.IsNode) Verdict {
	c.start = r.policy.Position()
	if r.readsClaims() && !c.Claims {
		c.warn(claimsKey, "no caller has claims: they come with signed and OIDC tokens")
	}
	c.checkCondition(condition, r.policy.Effect() == cedar.Forbid)
	return c.verdictOf(r.policy)
}

func (c *checker) checkCondition(node ast.IsNode, restricts bool) {
	each := func(restricts bool, parts ...ast.IsNode) {
		c.want(aBoolean, parts...)
		for _, part := range parts {
			c.checkCondition(part, restricts)
		}
	}
	switch n := node.(type) {
	case ast.NodeTypeAnd:
		each(restricts, n.Left, n.Right)
	case ast.NodeTypeOr:
		each(restricts, n.Left, n.Right)
	case ast.NodeTypeNot:
		each(!restricts, n.Arg)
	case ast.NodeTypeNotEquals:
		each(!restricts, ast.NodeTypeEquals(n))
	case ast.NodeTypeIfThenElse:
		each(true, n.If) // either branch may be the narrower
		each(restricts, n.Then, n.Else)
	default:
		c.restricts = restricts
		m := mentionsOf(node)
		for _, uid := range m.entities {
			c.checkEntity(uid)
		}
		for _, t := range m.types {
			c.checkType(t)
		}
		ast.Inspect(ast.NewNode(node), c.checkExpression)
	}
}

const noSuchActor = `no token has the actor %q; that of a signed or OIDC token is "principal:" and its sub`

// nobody reports whether no caller can be that actor. The local one is for the same policy on stdio.
func (c *checker) nobody(actor string) bool {
	_, static := c.StaticTokens[actor]
	return c.TokensOnly && !static && actor != call.LocalActor && !strings.HasPrefix(actor, auth.PrincipalPrefix)
}

func (c *checker) checkGroups(file string) {
	for _, group := range slices.Sorted(maps.Keys(c.data.Groups)) {
		if i := slices.IndexFunc(c.data.Groups[group], c.nobody); i >= 0 {
			c.log(fmt.Sprintf("%s: group %q: "+noSuchActor, file, group, c.data.Groups[group][i]))
		}
	}
}

func (c *checker) checkEntity(uid types.EntityUID) {
	v, id := c.vocabulary, string(uid.ID)
	quoted := `"` + id + `"`
	switch {
	case uid.Type == actionType && !v.incomplete && !slices.Contains(v.actions, id):
		c.fail(quoted, "unknown action %q%s", id, suggest.Hint(id, v.actions))
	case uid.Type == actionType:
		c.checkName(quoted, id, v.actions, "unknown action %q")
	case strings.HasSuffix("::"+string(uid.Type), "::Action"):
		c.fail(quoted, "unknown action %s; actions have the type %s", uid, actionType)
	case uid.Type == actorType && c.nobody(id) && c.StaticTokens == nil:
		c.never(quoted, noSuchActor, id)
	case uid.Type == actorType && c.nobody(id): // its token may have been revoked
		c.warn(quoted, noSuchActor, id)
	case uid.Type == groupType && !c.Groups && c.data.Groups == nil:
		c.never(quoted, "group %q has no members, as no policy data declares a group", id)
	case uid.Type == groupType && !c.Groups:
		if _, declared := c.data.Groups[id]; !declared {
			hint := suggest.Hint(id, slices.Sorted(maps.Keys(c.data.Groups)))
			c.never(quoted, "group %q is not in the policy data%s", id, hint)
		}
	case uid.Type == namespace+surface.ResourceAPI && !slices.Contains(v.apis, id):
		c.never(quoted, "there is no API %q%s", id, suggest.Hint(id, v.apis))
	case uid.Type == namespace+surface.ResourceServer && id != surface.RootID:
		c.never(quoted, "the server's id is %q, not %q", surface.RootID, id)
	default:
		c.checkType(uid.Type)
	}
}

func (c *checker) checkType(t types.EntityType) {
	c.checkName(string(t), string(t), slices.Sorted(maps.Keys(c.vocabulary.kinds)), "unknown entity type %s")
}

// checkName reports a name that is not known. It may be declared by an API that failed to load.
func (c *checker) checkName(word, name string, known []string, format string) {
	if slices.Contains(known, name) {
		return
	}
	report := c.never
	if c.vocabulary.incomplete {
		report = c.warn
	}
	report(word, format+"%s", name, suggest.Hint(name, known))
}

// verdictOf reads a policy's annotations, and returns what it gives when it applies.
func (c *checker) verdictOf(p *cedar.Policy) Verdict {
	verdict := Allow
	for key, value := range p.Annotations() {
		name := string(key)
		switch {
		case name != approvalKey:
			// A misspelling would otherwise permit the call outright.
			meant := strings.Contains(strings.ToLower(name), approvalKey) ||
				levenshtein.ComputeDistance(strings.ToLower(name), approvalKey) <= 2
			if meant || value == "self" || value == "other" {
				c.fail("@"+name, "unknown annotation @%s; to ask for approval, write @%s", name, approvalKey)
			}
		case p.Effect() == cedar.Forbid:
			c.fail("@"+name, "@%s goes on a permit", name)
		case value == "self":
			verdict = NeedsSelf
		case value == "other":
			verdict = NeedsOther
		default:
			c.fail("@"+name, `@%s takes "self" or "other", not %q`, name, string(value))
		}
	}
	return verdict
}

func (c *checker) checkApprovals(all rules) {
	for _, r := range all {
		overrides := func(wider *rule) bool { return wider.overrides(r) }
		if r.verdict != Allow && slices.ContainsFunc(all, overrides) {
			c.log(fmt.Sprintf("%s: this approval is never asked for, as the permit at line %d allows the same calls",
				where(r.policy.Position()), all[slices.IndexFunc(all, overrides)].policy.Position().Line))
		}
	}
}

// overrides reports whether r permits all that other does, and asks for less approval.
func (r *rule) overrides(other *rule) bool {
	wide, narrow := r.policy.AST(), other.policy.AST()
	covers := func(wide, narrow ast.IsScopeNode) bool {
		_, all := wide.(ast.ScopeTypeAll)
		return all || reflect.DeepEqual(wide, narrow)
	}
	return r.policy.Effect() == cedar.Permit && r.verdict > other.verdict && len(wide.Conditions) == 0 &&
		covers(wide.Principal, narrow.Principal) && covers(wide.Action, narrow.Action) &&
		covers(wide.Resource, narrow.Resource)
}

// never reports a test that cannot hold.
func (c *checker) never(word, format string, args ...any) {
	if c.restricts {
		c.fail(word, format+" (as written, this restricts nothing)", args...)
	} else {
		c.warn(word, format, args...)
	}
}

func (c *checker) fail(word, format string, args ...any) {
	c.errors = append(c.errors, c.at(word, format, args...))
}

func (c *checker) warn(word, format string, args ...any) {
	c.log(c.at(word, format, args...).Error())
}

func (c *checker) log(problem string) {
	if !c.warned[problem] {
		c.warned[problem] = true
		c.Logger.Warn("doubtful policy", "problem", problem)
	}
}

// at returns a problem placed at the first spelling of word from the policy's
// start, which is the only position that cedar-go keeps.
func (c *checker) at(word, format string, args ...any) error {
	p := c.start
	if before, _, found := bytes.Cut(c.text[p.Offset:], []byte(word)); found {
		if last := bytes.LastIndexByte(before, '\n'); last >= 0 {
			p.Line += bytes.Count(before, []byte("\n"))
			p.Column, before = 1, before[last+1:]
		}
		p.Column += utf8.RuneCount(before)
	}
	return fmt.Errorf("%s: %s", where(p), fmt.Sprintf(format, args...))
}
