package config

import (
	"os"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func loadOnHost(t *testing.T, host Host, text string) (*Config, error) {
	t.Helper()
	directory := t.TempDir()
	credentials, err := os.ReadFile("../../credentials.properties")
	assert.NilError(t, err)
	write(t, directory, "credentials.properties", string(credentials))
	return host.Load(write(t, directory, "activemq.xml", text))
}

func buildAuthenticationXML(attributes, name, password string) string {
	return `<beans><property-placeholder location="credentials.properties"/>` + brokerXML("", `<plugins><simpleAuthenticationPlugin `+attributes+
		`><users><authenticationUser username="`+name+`" password="`+password+`"/></users></simpleAuthenticationPlugin></plugins>`) + "</beans>"
}

func TestConnectionVariablesRequireLogin(t *testing.T) {
	host := Host{Environment: environment{"ACTIVEMQ_CONNECTION_USER": "shop", "ACTIVEMQ_CONNECTION_PASSWORD": "secret"}}
	for text, expectedUserCount := range map[string]int{
		brokerXML("", ""): 1,
		buildAuthenticationXML("", "${activemq.username}", "${activemq.password}"): 1,
		buildAuthenticationXML("", "other", "other"):                               2,
	} {
		c, err := loadOnHost(t, host, text)
		assert.NilError(t, err)
		assert.Check(t, is.Len(c.Broker.Logins.Users, expectedUserCount))
		for login, expected := range map[[2]string]bool{{"shop", "secret"}: true, {"shop", "wrong"}: false, {"system", "manager"}: false, {}: false} {
			_, err := c.Broker.Logins.Authenticate(login[0], login[1])
			assert.Check(t, is.Equal(err == nil, expected), "login %q", login)
		}
	}
	c, err := host.Load("")
	assert.NilError(t, err)
	assert.Check(t, c.Broker.Logins != nil && c.WebLogins == nil)

	_, err = loadOnHost(t, host, buildAuthenticationXML("", "shop", "other"))
	assert.ErrorContains(t, err, "a password other than ACTIVEMQ_CONNECTION_PASSWORD")
	_, err = loadOnHost(t, host, buildAuthenticationXML(`anonymousAccessAllowed="true"`, "other", "other"))
	assert.ErrorContains(t, err, "anonymousAccessAllowed")
}

func TestLoginVariableNeverLeavesPortOpen(t *testing.T) {
	open, closed := brokerXML("", ""), buildAuthenticationXML("", "shop", "secret")
	for _, c := range []struct{ name, value, text, expectedError string }{
		{"ACTIVEMQ_CONNECTION_USER", "a", open, "ACTIVEMQ_CONNECTION_PASSWORD is empty"},
		{"ACTIVEMQ_CONNECTION_PASSWORD", "a", open, "ACTIVEMQ_CONNECTION_USER is empty"},
		{"ACTIVEMQ_WEB_USER", "a", open, "ACTIVEMQ_WEB_PASSWORD is empty"},
		{"ACTIVEMQ_PASSWORD", "a", open, "the connectors would be open"},
		{"ACTIVEMQ_PASSWORD_FILE", "a", open, "the connectors would be open"},
		{"ACTIVEMQ_USERS_shop", "a", open, "the connectors would be open"},
		{"ARTEMIS_USER", "a", open, "the connectors would be open"},
		{"ACTIVEMQ_ENABLED_AUTH", "true", open, "the connectors would be open"},
		{"ACTIVEMQ_DISALLOW_ANONYMOUS", "true", open, "the connectors would be open"},
		{"ANONYMOUS_LOGIN", "false", open, "the connectors would be open"},
		{"ACTIVEMQ_ADMIN_LOGIN", "a", closed, "the admin port would be open"},
		{"ACTIVEMQ_WEBADMIN_PASSWORD", "a", open, "the admin port would be open"},
		{"ACTIVEMQ_PASSWORD", "a", closed, ""},
		{"ACTIVEMQ_PASSWORD", "", open, ""},
		{"ACTIVEMQ_ADMIN_PASSWORD", "a", buildAuthenticationXML("", "shop", "${ACTIVEMQ_ADMIN_PASSWORD}"), ""},
		{"ACTIVEMQ_ENABLED_AUTH", "false", open, ""},
		{"ACTIVEMQ_DISALLOW_ANONYMOUS", "false", open, ""},
		{"ANONYMOUS_LOGIN", "true", open, ""},
		{"ACTIVEMQ_JMX_PASSWORD", "a", open, ""},
		{"ACTIVEMQ_USER", "a", open, ""},
		{"ACTIVEMQ_AUTH_SERVICE_HOST", "a", open, ""},
		{"POSTGRES_PASSWORD", "a", open, ""},
	} {
		t.Run(c.name+"="+c.value, func(t *testing.T) {
			_, err := loadOnHost(t, Host{Environment: environment{c.name: c.value}}, c.text)
			if c.expectedError == "" {
				assert.NilError(t, err)
				return
			}
			assert.ErrorContains(t, err, c.name+": ")
			assert.ErrorContains(t, err, c.expectedError)
		})
	}
}

func TestSystemPropertiesFillPlaceholders(t *testing.T) {
	for options, expected := range map[string]string{
		"":                               "environment",
		"-Xmx1G -Dstore=a -Dstore=b=c":   "b=c",
		`-Dstore="a b;c" -Dflag`:         "a b;c",
		"-Dstore=${store}/a\n-Dother=no": "environment/a",
	} {
		c, err := loadOnHost(t, Host{Environment: environment{"ACTIVEMQ_OPTS": options, "store": "environment"}}, withBean("", "${store:default}"))
		assert.NilError(t, err, options)
		assert.Check(t, is.Equal(c.StoreDir, expected))
	}
	for _, options := range []string{`-Dstore="a`, "-Da=b;c -Dstore=d"} {
		_, err := loadOnHost(t, Host{Environment: environment{"ACTIVEMQ_OPTS": options}}, brokerXML("", ""))
		assert.ErrorContains(t, err, "ACTIVEMQ_OPTS: is not a list of shell words")
	}
}

func TestLocalOverridePrefersFilesToEnvironment(t *testing.T) {
	for localOverride, expected := range map[string]string{"true": "/system", "false": "/environment"} {
		c, err := loadOnHost(t, Host{Environment: environment{"activemq.username": "environment"}},
			`<beans><bean class="org.springframework.context.support.PropertySourcesPlaceholderConfigurer">
			<property name="localOverride" value="`+localOverride+`"/><property name="locations" value="credentials.properties"/></bean>`+
				brokerXML(`dataDirectory="/${activemq.username}"`, connectorXML("amqp://h:1?maxFrameSize=2048&amp;transport.prefetch=1"))+"</beans>")
		assert.NilError(t, err)
		assert.Equal(t, c.StoreDir, expected+"/localhost/KahaDB")
		assert.Equal(t, c.Connectors[0].Limits.MaxMessageBytes, 2048)
	}
}

func TestImagePaths(t *testing.T) {
	for _, c := range []struct{ mounted, attributes, workingDirectory, expectedStore, expectedError string }{
		{"unrelated", "", "/", "/home/data/activemq-data", ""},
		{"unrelated", `dataDirectory="store"`, "/", "/home/data/store", ""},
		{"unrelated", "", "/volume", "activemq-data", ""},
		{"activemq-data/file", "", "/", "activemq-data", ""},
		{"opt/activemq/conf/broker.ks", `dataDirectory="/store"`, "/", "/store", ""},
		{"opt/activemq/data/file", `dataDirectory="/opt/activemq/data"`, "/", "/opt/activemq/data", ""},
		{"opt/activemq/data/file", "", "/", "", "/opt/activemq/data: is another image's data directory"},
		{"opt/activemq/conf/activemq.xml", "", "/", "", "/opt/activemq/conf: holds configuration"},
		{"opt/apache-activemq-5.15.9/conf/users.properties", "", "/", "", "mount it in /home/conf"},
	} {
		host := Host{
			Environment: environment{imageVariable: "true", "ACTIVEMQ_HOME": "/home"},
			Root:        fstest.MapFS{c.mounted: {}}, WorkingDirectory: c.workingDirectory,
		}
		actual, err := loadOnHost(t, host, brokerXML(c.attributes, ""))
		if c.expectedError == "" {
			assert.NilError(t, err)
			assert.Equal(t, actual.StoreDir, c.expectedStore+"/localhost/KahaDB")
			continue
		}
		assert.ErrorContains(t, err, c.expectedError)
		delete(host.Environment, imageVariable)
		_, err = loadOnHost(t, host, brokerXML(c.attributes, ""))
		assert.NilError(t, err, "outside the image")
	}
}

func TestLimitsFollowCgroup(t *testing.T) {
	for _, c := range []struct {
		attributes                                       string
		cgroupMiB, expectedMemoryMiB, expectedMessageMiB int64
	}{
		{"", 0, 1024, 100},
		{"", 256, 64, 64},
		{"", 8192, 1024, 100},
		{`percentOfJvmHeap="50"`, 256, 32, 64},
		{`limit="100 mb"`, 256, 100, 64},
		{`limit="1 gb"`, 512, 256, 100},
		{`limit="2 gb"`, 0, 2048, 100},
	} {
		actual, err := loadOnHost(t, Host{MemoryLimit: c.cgroupMiB << 20},
			brokerXML("", "<systemUsage><systemUsage><memoryUsage><memoryUsage "+c.attributes+"/></memoryUsage></systemUsage></systemUsage>"))
		assert.NilError(t, err)
		assert.Check(t, is.Equal(actual.Broker.MemoryLimit, c.expectedMemoryMiB<<20), c)
		assert.Check(t, is.Equal(int64(actual.Connectors[0].Limits.MaxMessageBytes), c.expectedMessageMiB<<20), c)
	}
}
