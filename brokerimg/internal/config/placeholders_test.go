package config

import (
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
)

// withBean returns a file whose store is the given directory. The bean comes last, to show that its
// place does not matter.
func withBean(properties, directory string) string {
	return "<beans>" + brokerXML("", `<persistenceAdapter><kahaDB directory="`+directory+`"/></persistenceAdapter>`) +
		`<bean class="` + springPlaceholders + `">` + properties + "</bean></beans>"
}

func TestPlaceholders(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "first.properties", "\uFEFFmarked=é\r\nboth = first\r\nchain=${both}/${PORT}\r\nloop=${loop}\r\nPORT=file\r\n")
	write(t, dir, "second.properties", "both: second\nlatin=\xe9\nkey.second=computed\n")
	const (
		files    = `<property name="locations"><list><value>file:${activemq.conf}/first.properties</value><value>classpath:second.properties</value></list></property>`
		missing  = `<property name="locations"><value>credentials.properties</value></property>`
		override = `<property name="systemPropertiesModeName" value="SYSTEM_PROPERTIES_MODE_OVERRIDE"/>`
		optional = `<property name="ignoreResourceNotFound" value="true"/>`
		inline   = `<property name="properties"><props><prop key="both">inline</prop><prop key="own">inline</prop></props></property>`
	)
	for _, c := range []struct{ bean, value, want, refusal string }{
		{bean: files, value: "${marked}${latin}", want: "éé"},
		{bean: files, value: "${chain}", want: "second/file"},
		{bean: files + `<property name="fileEncoding" value="windows-1251"/>`, value: "${marked}${latin}", want: "éй"},
		{bean: files + override, value: "${chain}", want: "second/env"},
		{bean: files + inline, value: "${both}/${own}", want: "second/inline"},
		{bean: files, value: "${key.${both}}", want: "computed"},
		{bean: files, value: "${both:${unset}}/${unset:${both}}", want: "second/second"},
		{value: "${PORT}/${", want: "env/${"},
		{bean: missing, value: "${PORT}", want: "env"},
		{bean: missing + optional, value: "${unset:default}", want: "default"},
		{bean: missing, value: "${unset:default}", refusal: "credentials.properties does not exist"},
		{value: "${unset}", refusal: ":2: <kahaDB directory>: placeholder ${unset}: not defined"},
		{bean: files, value: "${loop}", refusal: "refers to itself"},
	} {
		got, err := Load(write(t, dir, "activemq.xml", withBean(c.bean, c.value)), environment{"PORT": "env"}.lookup)
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal)
			continue
		}
		assert.NilError(t, err, c.value)
		assert.Equal(t, got.StoreDir, c.want)
	}
}

func TestLauncherDirectories(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "activemq.xml", withBean("", "=${activemq.home} ${activemq.base} ${activemq.conf} ${activemq.data}"))
	for want, env := range map[string]environment{
		"=. . " + dir + " data":  {},
		"=/h /h /h/conf /h/data": {"ACTIVEMQ_HOME": "/h"},
		"=/h /b /b/conf /b/data": {"ACTIVEMQ_HOME": "/h", "ACTIVEMQ_BASE": "/b"},
		"=/h /h /c /d":           {"ACTIVEMQ_HOME": "/h", "ACTIVEMQ_CONF": "/c", "ACTIVEMQ_DATA": "/d"},
	} {
		c, err := Load(path, env.lookup)
		assert.NilError(t, err)
		assert.Equal(t, c.StoreDir, want)
	}
}

func TestPathSpellings(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "activemq.xml", brokerXML("", ""))
	env := environment{"ACTIVEMQ_CONF": dir}.lookup
	for _, spelling := range []string{"xbean:" + path, "xbean:file:" + path, "xbean:file://" + path, "xbean:activemq.xml"} {
		_, err := Load(spelling, env)
		assert.NilError(t, err, spelling)
	}
	_, err := Load(filepath.Join(dir, "absent.xml"), env)
	assert.ErrorContains(t, err, "absent.xml: no such file")
}
