<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Checkstyle's own Google rules only warn, so they could not fail the build. -->
<module name="Checker">
  <module name="FileTabCharacter"/>
  <module name="NewlineAtEndOfFile"/>
  <module name="LineLength">
    <property name="max" value="100"/>
  </module>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="ConstantName"/>
    <module name="EmptyCatchBlock"/>
    <module name="IllegalCatch"/>
    <module name="Indentation">
      <property name="basicOffset" value="2"/>
      <property name="caseIndent" value="2"/>
    </module>
    <module name="InnerAssignment"/>
    <module name="LocalVariableName"/>
    <module name="MethodName"/>
    <module name="MissingJavadocMethod"/>
    <module name="MissingJavadocType"/>
    <module name="NeedBraces"/>
    <module name="OneStatementPerLine"/>
    <module name="StringLiteralEquality"/>
    <module name="UnusedImports"/>
    <module name="WhitespaceAfter"/>
  </module>
</module>
