<?xml version="1.0" encoding="UTF-8"?>
<!--
  Searches two IEEE registers of MAC addresses for a vendor at once, and decides what to do with the results.
  Its artifacts are the commands in registers.yaml, which says how to run it. Debian's ieee-data has the registers.
-->
<job id="registers" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">
  <properties>
    <property name="vendor" value="#{jobParameters['vendor']}?:Honeywell;"/>
  </properties>
  <split id="search" next="verdict">
    <flow id="large-blocks">
      <step id="oui">
        <batchlet ref="search">
          <properties><property name="for" value="#{jobProperties['vendor']}"/></properties>
        </batchlet>
      </step>
    </flow>
    <flow id="small-blocks">
      <step id="oui36">
        <batchlet ref="search">
          <properties><property name="for" value="#{jobProperties['vendor']}"/></properties>
        </batchlet>
      </step>
    </flow>
  </split>
  <decision id="verdict" ref="tally">
    <fail on="NONE_FOUND"/>
    <next on="*_FOUND" to="report"/>
  </decision>
  <step id="report">
    <batchlet ref="weir.command">
      <properties><property name="run" value="cut -f3 oui.found oui36.found | sort | uniq -c"/></properties>
    </batchlet>
  </step>
</job>
