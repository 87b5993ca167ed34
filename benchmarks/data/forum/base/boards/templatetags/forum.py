from django import template

from boards import markup

register = template.Library()
register.filter("markup", markup.render)
register.filter("excerpt", markup.excerpt)


@register.filter
def editable_by(post, user):
    return post.editable_by(user)
