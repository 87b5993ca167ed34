"""Ages of pets."""


def age_in_months(born_on, today):
    months = (today.year - born_on.year) * 12 + today.month - born_on.month
    if today.day < born_on.day:
        months -= 1
    return max(months, 0)


def describe_age(born_on, today):
    """Months up to the second birthday, and whole years from then on."""
    months = age_in_months(born_on, today)
    if months >= 24:
        return f"{months // 12} years"
    return "1 month" if months == 1 else f"{months} months"
