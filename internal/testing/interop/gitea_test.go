//go:build interop && unix

package interop

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// giteaSettings keep Gitea to loopback and to one directory.
const giteaSettings = `RUN_USER = %[1]s
WORK_PATH = %[2]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]s
ROOT_URL = http://127.0.0.1:%[3]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = %[2]s/gitea.db
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// startGitea returns the URL of a new Gitea, and the token of its one user,
// "agent", who is no administrator.
func startGitea(t *testing.T) (url, token string) {
	t.Helper()
	owner, address := newAccount(t), freeAddress(t)
	port := strings.TrimPrefix(address, "127.0.0.1:")
	settings := owner.save(t, "app.ini", fmt.Sprintf(giteaSettings, owner.name, owner.home, port))
	gitea := func(args string) *exec.Cmd {
		return owner.command("gitea", append([]string{"--config", settings}, strings.Fields(args)...)...)
	}
	run(t, gitea("migrate"))
	run(t, gitea("admin user create --username agent --email agent@example.test "+
		"--admin=false --random-password --must-change-password=false"))
	printed := strings.Fields(run(t, gitea("admin user generate-access-token --username agent --scopes all --raw")))
	start(t, gitea("web")).await(t, "answering", answers("http://"+address+"/api/healthz"))
	return "http://" + address, printed[len(printed)-1]
}

func download(t *testing.T, url string) []byte {
	t.Helper()
	resp, err := http.Get(url)
	check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(t, err)
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s", url, resp.Status)
	}
	return body
}

// Gitea's own Swagger 2.0 document goes in as it is served.
func TestGitea(t *testing.T) {
	gitea, token := startGitea(t)
	spec := save(t, "swagger.json", string(download(t, gitea+"/swagger.v1.json")))
	for name, flags := range map[string][]string{"plain": nil, "output-schemas": {"--output-schemas"}} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, []string{"LOCKSTEP_BEARER_TOKEN=secret", "GITEA_AUTHORIZATION=token " + token},
				append(flags, "--spec", spec, "--upstream", gitea+"/api/v1", "--policy", "testdata/anything.cedar",
					"--upstream-header", "Authorization=env:GITEA_AUTHORIZATION")...)
			workInGitea(t, connect(t, connection{URL: url + "/mcp", Token: "secret"}), name)
		})
	}
}

func workInGitea(t *testing.T, c *client, repo string) {
	in := func(arguments object) object {
		arguments["owner"], arguments["repo"] = "agent", repo
		return arguments
	}
	want := func(what string, got, want any) {
		t.Helper()
		if got != want {
			t.Errorf("%s = %#v, want %#v", what, got, want)
		}
	}

	created := c.call("create_current_user_repo", object{"name": repo, "auto_init": true})
	want("the repository", created.Structured["full_name"], "agent/"+repo)

	const text = "# C♯\r\n\n<b> & \"more\"\twithout a last newline"
	noise := image.NewGray(image.Rect(0, 0, 32, 32))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix) // it cannot fail
	var picture bytes.Buffer
	check(t, png.Encode(&picture, noise))
	for path, data := range map[string][]byte{"docs/c#.md": []byte(text), "noise.png": picture.Bytes()} {
		committed := c.call("repo_create_file", in(object{"filepath": path, "content": data, "message": "Add " + path}))
		want("the committed path", at(committed.Structured, "content", "path"), path)
	}
	want("the text file", c.call("repo_get_raw_file", in(object{"filepath": "docs/c#.md"})).Content[0].Text, text)
	block := c.call("repo_get_raw_file", in(object{"filepath": "noise.png"})).Content[0]
	if block.Type != "image" || block.MimeType != "image/png" || !bytes.Equal(block.Data, picture.Bytes()) {
		t.Errorf("the PNG comes back as %s of %s, %d bytes of %d",
			block.Type, block.MimeType, len(block.Data), picture.Len())
	}

	for i := 1; i <= 5; i++ {
		opened := c.call("issue_create_issue", in(object{"title": fmt.Sprint("Issue ", i), "body": "Text"}))
		want("the issue's number", opened.Structured["number"], float64(i))
	}
	label := c.call("issue_create_label", in(object{"name": "bug", "color": "#ee0701"})).Structured["id"]
	c.call("issue_add_label", in(object{"index": 1, "labels": []any{label}}))
	comment := c.call("issue_create_comment", in(object{"index": 1, "body": "Seen & fixed"})).Structured
	want("the comment", comment["body"], "Seen & fixed")
	c.call("issue_edit_issue", in(object{"index": 1, "state": "closed"}))
	issue := c.call("issue_get_issue", in(object{"index": 1})).Structured
	want("the state", issue["state"], "closed")
	want("the label", at(issue, "labels", 0, "name"), "bug")
	want("the number of comments", issue["comments"], 1.0)
	want("the body, which closing left alone", issue["body"], "Text")

	var numbers []float64
	for page := 1; page <= 3; page++ {
		list := c.call("issue_list_issues", in(object{"state": "all", "limit": 2, "page": page})).Structured
		want("the total", fmt.Sprint(at(list, "_headers", "X-Total-Count")), "5")
		link := fmt.Sprint(at(list, "_headers", "Link"))
		want("a link to the next page", strings.Contains(link, `rel="next"`), page < 3)
		for i := 0; at(list, "result", i) != nil; i++ {
			numbers = append(numbers, at(list, "result", i, "number").(float64))
		}
	}
	slices.Sort(numbers)
	want("the issues of all pages", fmt.Sprint(numbers), "[1 2 3 4 5]")

	attachment := object{"index": 2, "attachment": picture.Bytes(), "attachment_filename": "shot.png"}
	attached := c.call("issue_create_issue_attachment", in(attachment)).Structured
	want("the attachment's name", attached["name"], "shot.png")
	downloaded := download(t, attached["browser_download_url"].(string))
	want("the attachment is intact", bytes.Equal(downloaded, picture.Bytes()), true)

	for status, got := range map[int]refusal{
		http.StatusNotFound:  c.refused("issue_get_issue", in(object{"index": 99})),
		http.StatusForbidden: c.refused("admin_search_users", object{}),
	} {
		// Gitea's error bodies, unlike the runtime's, point to its documentation.
		fromGitea := got.Error["message"] != nil && strings.HasSuffix(fmt.Sprint(got.Error["url"]), "/api/swagger")
		if got.Status != status || !fromGitea {
			t.Errorf("refusal = %+v, want %d with Gitea's body", got, status)
		}
	}
}
