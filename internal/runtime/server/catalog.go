package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
	"github.com/lockstep/lockstep/internal/runtime/policy"
)

// Contents is what a server reads from files, and may read again.
type Contents struct {
	Mounts []*Mount
	// Unavailable names the APIs that could not be loaded.
	Unavailable []string
	Credentials
	Policy *policy.Engine
}

// Credentials says who may call, and from where.
type Credentials struct {
	// Authenticate is nil for a server that has no credentials.
	Authenticate func(*http.Request) (call.Caller, *fault.Error)
	// InsufficientScope returns the refusal of a token that lacks some of the scopes.
	InsufficientScope func(scopes []string) *fault.Error
	// Metadata is the OAuth metadata, served at MetadataPaths.
	Metadata      []byte
	MetadataPaths []string
	// AllowedHosts and AllowedOrigins add to loopback hosts and no origin.
	AllowedHosts, AllowedOrigins []string
}

// A catalog is a set of APIs with their tools and policy. It never changes.
type catalog struct {
	*Server
	Contents
	mounts map[string]*Mount
	tools  map[string]*tool
	mcp    *mcp.Handler
	// mcpWithFiles is for agents that have a directory of files.
	mcpWithFiles func() *mcp.Handler
}

// manyTools is where hosts begin to refuse or cut a list.
const manyTools = 128

func (s *Server) newCatalog(contents Contents) *catalog {
	c := &catalog{Server: s, Contents: contents, mounts: map[string]*Mount{}, tools: map[string]*tool{}}
	all := Merged(contents.Mounts)
	listing := mcp.Listing{
		Scope: all.Scope, CallRead: all.CallRead,
		Search: s.cfg.Search, ReadOnly: s.cfg.ReadToolsOnly, Portable: s.cfg.Portable,
	}
	for _, m := range contents.Mounts {
		c.mounts[m.Name] = m
		for _, t := range m.tools {
			if t.listed.ReadOnly || !s.cfg.ReadToolsOnly {
				listing.Tools, c.tools[t.listed.Name] = append(listing.Tools, t.listed), t
			}
		}
	}
	if len(listing.Tools) > manyTools && !s.cfg.Search {
		s.cfg.Logger.Warn(fmt.Sprintf("many hosts refuse so many tools; use %s search, or narrow them with %s",
			s.cfg.Setting("ToolMode", "tool-mode"), s.cfg.Setting("Groups", "groups")), "tools", len(listing.Tools))
	}
	var permitted func(call.Caller) func(*surface.Tool) bool
	if s.cfg.PermittedOnly {
		permitted = c.permittedTools
	}
	c.mcp = mcp.NewHandler(mcp.Config{
		Surface: all, Listing: listing, Execute: c.execute, Permitted: permitted, Logger: s.cfg.Logger,
		Unknown: c.observeUnknown, Hold: s.holdReply, State: s.cfg.State,
		MaxRequestBytes: s.cfg.MaxRequestBytes, MaxResultBytes: s.cfg.MaxResultBytes, MaxBatch: s.cfg.MaxConcurrent,
	})
	c.mcpWithFiles = sync.OnceValue(c.newFilesHandler)
	if s.cfg.RequestIDs {
		c.mcp.NewRequestID = requestID
	}
	return c
}

// CheckNames refuses APIs whose names make two tools alike, as a_b with c and a with b_c do.
func CheckNames(mounts []*Mount) error {
	owners := map[string]string{}
	for _, m := range mounts {
		for _, t := range m.tools {
			if other, taken := owners[t.listed.Name]; taken {
				return fmt.Errorf("the APIs %s and %s both have a tool %s; rename one", other, m.Name, t.listed.Name)
			}
			owners[t.listed.Name] = m.Name
		}
	}
	return nil
}

// Merged returns the one surface that MCP clients see of several APIs.
func Merged(mounts []*Mount) *surface.Surface {
	if len(mounts) == 1 && mounts[0].Name == "" {
		return mounts[0].Surface
	}
	all := &surface.Surface{Name: "lockstep", Version: program.Version()}
	for _, m := range mounts {
		all.Add(m.listed)
	}
	return all
}

// isUnavailable reports whether a path belongs to an API that could not be loaded.
func (c *catalog) isUnavailable(path string) bool {
	return slices.ContainsFunc(c.Unavailable, func(name string) bool { return strings.HasPrefix(path, "/"+name+"/") })
}

// mountAt returns the API that a path belongs to, or nil, and the path within it.
func (c *catalog) mountAt(path string) (*Mount, string) {
	if only := c.mounts[""]; only != nil {
		return only, path
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return c.mounts[name], strings.TrimPrefix(path, "/"+name)
}
