package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
)

var pageLink = regexp.MustCompile(`\]\(([a-z-]+\.md)`)

// docs lays out the pages that Deckhouse shows. Each one at the top needs a Russian twin, so the manual goes a level down.
func docs(dir string) error {
	manual := filepath.Join(dir, "docs", "manual")
	errs := []error{os.CopyFS(manual, os.DirFS("docs"))}
	for _, page := range []string{"README.md", "README.ru.md"} {
		errs = append(errs, os.Remove(filepath.Join(manual, page)),
			copyFile(dir, filepath.Join("docs", page), func(text string) string { return pageLink.ReplaceAllString(text, "](manual/$1") }))
	}
	// Deckhouse fills these in from openapi/ and crds/.
	for page, title := range map[string]string{
		"CONFIGURATION.md": "Settings", "CONFIGURATION.ru.md": "Настройки", "CR.md": "Custom resources", "CR.ru.md": "Кастомные ресурсы",
	} {
		errs = append(errs, os.WriteFile(filepath.Join(dir, "docs", page), []byte("---\ntitle: "+title+"\n---\n"), 0o644))
	}
	return errors.Join(errs...)
}
