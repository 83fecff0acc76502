"""What `companion` exports. Editors read this file, and so does the lazy import."""

from .auditing import audit as audit
from .chapters.ch00_start_here.widget import talk_to as talk_to
from .chapters.ch04_clone.widget import explore_clone as explore_clone
from .chapters.ch07_guardrails.widget import explore_guardrails as explore_guardrails
from .chapters.ch14_support_desk.widget import chat as chat
from .chapters.ch16_fact_or_myth.widget import quiz as quiz
from .checking.notebook import check as check
from .checking.notebook import solution as solution
from .classroom.widget import board as board
from .course.guessing import guess as guess
from .course.kernel import set_up as set_up
from .course.live import real_model as real_model
from .course.starting_over import reset_chapter as reset_chapter
from .reading.excerpt import source as source
from .reading.recording import watch as watch
from .schema import explain_schema as explain_schema
from .views.fields import show_fields as show_fields
from .views.graph import show_graph as show_graph
from .views.requests import show_requests as show_requests
from .views.sharing import show_sharing as show_sharing
from .views.spans import show_spans as show_spans
from .views.timeline import show_timeline as show_timeline
from .widgets.fields import explore_fields as explore_fields
from .widgets.instructions import explore_instructions as explore_instructions
from .widgets.schema import explore_schema as explore_schema
from .widgets.stepper import explore_run as explore_run
