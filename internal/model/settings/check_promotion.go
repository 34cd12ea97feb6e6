package settings

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"strings"
)

func (ps *problems) checkPromotion(pool *Pool) {
	at := pool.Path + ".argoCD"
	if pool.Git != nil {
		at = pool.Path + ".git"
	} else if pool.ArgoCD == nil {
		return
	}
	if pool.Managed() {
		ps.add(at, "is for watched and guarded pools, whose templates are kept elsewhere: drop it, or drop `template`")
	} else if pool.After == nil || len(pool.After.Pools) == 0 {
		ps.add(at, "writes the image that an earlier stage has passed: name that stage in after.pools")
	}
	if pool.Git != nil {
		ps.checkGit(at, pool.Git)
	}
	if application := pool.ArgoCD; application != nil {
		at = pool.Path + ".argoCD"
		ps.checkNamespace(at+".namespace", application.Namespace)
		ps.checkName(at+".name", application.Name)
		at += ".updates"
		if (pool.Git == nil) == (len(application.Updates) == 0) {
			ps.add(at, "the image goes either into Git or into the Application: set exactly one of `git` and argoCD.updates")
		}
		checkLength(ps, at, application.Updates, maxUpdates)
		for at, update := range items(at, application.Updates) {
			ps.checkUpdate(at, update.Update, "helmParameter", update.HelmParameter)
		}
	}
}

func (ps *problems) checkGit(at string, git *Git) {
	git.Repo = strings.TrimSpace(git.Repo)
	if git.URL() == nil {
		// It is not shown, because it may hold a password.
		ps.add(at+".repo", "must be an address such as https://example.com/org/deploy.git or git@example.com:org/deploy.git, "+
			"with the credentials in secretName")
	}
	git.Branch = strings.TrimPrefix(cmp.Or(git.Branch, "main"), "refs/heads/")
	if !branchName.MatchString(git.Branch) || strings.Contains(git.Branch, "..") {
		ps.add(at+".branch", "%s is not a branch's name", show(git.Branch))
	}
	ps.checkOptionalName(at+".secretName", git.SecretName)
	if strings.ContainsAny(git.Author.Name+git.Author.Email, "<>\r\n\x00") {
		ps.add(at+".author", "may have no line break, < or >: give the name and the address apart")
	}
	if request := git.PullRequest; request != nil {
		if request.Provider == "" || git.SecretName == "" {
			ps.add(at+".pullRequest", "needs a provider (GitHub, GitLab or Gitea), and git.secretName for its token")
		}
		if request.URL != "" && !plainHTTP(request.URL) {
			ps.add(at+".pullRequest.url", "must be a URL without credentials, such as https://git.example.com")
		}
	}
	at += ".updates"
	checkLength(ps, at, git.Updates, maxUpdates)
	if len(git.Updates) == 0 {
		ps.add(at, "is empty: say which key of which file has the image")
	}
	for i := range git.Updates {
		update := &git.Updates[i]
		at := index(at, i)
		if !filepath.IsLocal(update.File) {
			ps.add(at+".file", "%s is not inside the repository: write a path from its root, such as prod/values.yaml", show(update.File))
		}
		update.File = path.Clean(update.File)
		ps.checkUpdate(at, update.Update, "key", update.Key)
	}
}

func (ps *problems) checkUpdate(at string, update Update, field, key string) {
	setsValue := key != "" && update.Value != "" && update.KustomizeImage == ""
	setsImage := key == "" && update.Value == "" && update.KustomizeImage != ""
	if !setsValue && !setsImage {
		ps.add(at, "needs either kustomizeImage, or %s with a value of Tag, ImageAndTag, Digest or ImageAndDigest", field)
	}
}

func plainHTTP(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" && address.User == nil
}
