<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
  <label name="amazed-suprised"/>
  <label name="happy-pleased"/>
  <label name="relaxing-calm"/>
  <label name="quiet-still"/>
  <label name="sad-lonely"/>
  <label name="angry-aggresive"/>
</labels>
